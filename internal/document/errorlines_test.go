package document

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/tokens"
)

var errorLines = []string{
	"./export/job.go:41:9: undefined: cursor",
	"--- FAIL: TestExport (0.02s)",
	"    job_test.go:31: got 3, want 4",
	"panic: runtime error: index out of range [3] with length 3",
	"WARNING: DATA RACE",
	"error[E0308]: mismatched types",
	"thread 'main' panicked at src/main.rs:4:5:",
	"test export::resumes ... FAILED",
	"job.c:12:5: error: expected ';' before 'return'",
	"job.cc:3:10: fatal error: cursor.h: No such file or directory",
	"job.c:(.text+0x1a): undefined reference to `cursor'",
	"Segmentation fault (core dumped)",
	"==41==ERROR: AddressSanitizer: heap-use-after-free",
	"[  FAILED  ] Export.Resumes (2 ms)",
	"Job.java:12: error: cannot find symbol",
	`Exception in thread "main" java.lang.NullPointerException`,
	"Caused by: java.io.IOException: Broken pipe",
	"[ERROR] Tests run: 4, Failures: 1, Errors: 0",
	"e: file:///src/Job.kt:4:9 Unresolved reference: cursor",
	"src/job.ts(4,7): error TS2322: Type 'string' is not assignable to type 'number'.",
	"  12:5  error  'cursor' is not defined  no-undef",
	"TypeError: Cannot read properties of undefined (reading 'id')",
	"  ● export › resumes",
	"  ✕ resumes (4 ms)",
	"  2 failing",
	"npm ERR! code ELIFECYCLE",
	"npm error Missing script: build",
	"Traceback (most recent call last):",
	"KeyError: 'cursor'",
	"E       assert 3 == 4",
	"FAILED tests/test_job.py::test_resume - assert 3 == 4",
	"job.py:3:1: F401 'os' imported but unused",
	"job.rb:4:in 'run': undefined method 'id' for nil (NoMethodError)",
	"     Failure/Error: expect(rows).to eq(4)",
	"Job.cs(12,5): error CS1002: ; expected",
	"Unhandled exception. System.InvalidOperationException: Sequence is empty",
	"  Failed Export.Resumes [12 ms]",
	"PHP Fatal error:  Uncaught Error in job.php:3",
	"bash: line 3: jq: command not found",
	"sh: 1: jq: not found",
	"cp: cannot create regular file '/etc/x': Permission denied",
	"fatal: not a git repository",
	"CONFLICT (content): Merge conflict in job.go",
	"make[1]: *** [Makefile:12: job.o] Error 1",
	"CMake Error at CMakeLists.txt:4 (find_package):",
	"not ok 7 - resumes",
	"##[error]Process completed with exit code 1.",
	`level=error msg="the cursor is gone"`,
}

var harmlessLines = []string{
	`	if err != nil { return fmt.Errorf("error: cannot open %s", name) }`,
	`	log.Fatal("FAILED to start")`,
	`	// ERROR: this is a comment`,
	`    raise ValueError("bad value")`,
	`    except KeyError: pass`,
	`    except (OSError, ValueError):`,
	`    error: Optional[str] = None`,
	`  error: string;`,
	`		Error: err,`,
	`    throw new IllegalStateException("no");`,
	`import java.io.IOException;`,
	`  echo "error: no such file" >&2`,
	`job.go:12:	return errors.New("permission denied")`,
	`job.c:12:5: warning: unused variable 'x'`,
	`test result: ok. 10 passed; 0 failed; 0 ignored`,
	`Passed!  - Failed:     0, Passed:    12`,
	`Tests run: 4, Failures: 0, Errors: 0`,
	`tests/test_job.py::test_error[KeyError: x] PASSED`,
	`--- PASS: TestFailed/permission denied (0.00s)`,
	`  ✓ reports 2 errors`,
	`The error is handled by the caller, and nothing failed.`,
}

// dresses are the ways in which a line reaches a result.
var dresses = map[string]func(line string) string{
	"bare":      func(line string) string { return line },
	"coloured":  func(line string) string { return "\x1b[1;31m" + strings.Replace(line, ":", "\x1b[0m:", 1) + "\x1b[0m" },
	"CRLF":      func(line string) string { return line + "\r" },
	"timestamp": func(line string) string { return "build\tRun tests\t2025-03-01T10:04:05.1234567Z " + line },
	"numbered":  func(line string) string { return "   812→" + line },
}

func progress(lines int) string {
	var b strings.Builder
	for i := range lines {
		fmt.Fprintf(&b, "compiled naïve 导出 unit %d\n", i)
	}
	return b.String()
}

func jsonEscaped(text string) string { return strings.Trim(quote(text+" "), `" `) }

func TestAnExcerptKeepsAnErrorInAnyForm(t *testing.T) {
	around := progress(300)
	for name, dress := range dresses {
		for _, line := range errorLines {
			report := "just before\n" + dress(line) + "\njust after"
			text := around + report + "\n" + around
			if !strings.Contains(Source{Seq: 7}.Text(text, 400), report) {
				t.Errorf("%s: lost %q", name, line)
			}
			if !strings.Contains(Source{Seq: 7}.Text(`{"output":`+quote(text)+"}", 400), jsonEscaped(report)) {
				t.Errorf("%s, in JSON: lost %q", name, line)
			}
		}
	}
}

func TestWhatOnlyMentionsErrorsCostsNothing(t *testing.T) {
	around := progress(300)
	for name, dress := range dresses {
		for _, line := range harmlessLines {
			if short := (Source{Seq: 7}).Text(around+dress(line)+"\n"+around, 400); strings.Count(short, "[…") != 1 || tokens.Estimate(short) < 360 {
				t.Errorf("%s: took %q for an error", name, line)
			}
		}
	}
}

func TestRepeatsAndFloodsDoNotCrowdOutAnError(t *testing.T) {
	var b strings.Builder
	for i := range 2000 {
		fmt.Fprintf(&b, "ERROR retry %d timed out\njob.go:%d:1: %c%c is unused\n%s", i, i, 'a'+i%26, 'a'+i/26%26, progress(3))
	}
	text := b.String() + "ERROR the disk is full\n" + b.String() + "--- FAIL: TestExport\n" + b.String()
	wantAll(t, Source{Seq: 7}.Text(text, 600), "ERROR the disk is full", "--- FAIL: TestExport")
}

var gapNote = regexp.MustCompile(`\n\[… (\d+) characters omitted[^\n]* offset (\d+)[^\n]* …\]\n`)

// FuzzExcerpt checks that an excerpt keeps to its budget, and that its notes lead back to the whole.
func FuzzExcerpt(f *testing.F) {
	log := progress(40) + strings.Join(errorLines, "\n"+progress(12)) + progress(40)
	for _, budget := range []uint16{0, 60, 150, 400, 2000, 6000} {
		f.Add(log, budget)
		f.Add(quote(log), budget)
		f.Add(strings.Join(errorLines, "\r\n"), budget)
	}
	f.Fuzz(func(t *testing.T, text string, budget uint16) {
		if text = strings.ToValidUTF8(text, "?"); strings.Contains(text, "[…") {
			return
		}
		short := Source{Seq: 7, Readable: true}.Text(text, int(budget))
		if size := tokens.Estimate(short); short != text && size > max(int(budget), 40)+2 {
			t.Errorf("%d tokens for a budget of %d", size, budget)
		}
		whole := gapNote.ReplaceAllStringFunc(short, func(note string) string {
			m := gapNote.FindStringSubmatch(note)
			omitted, _ := strconv.Atoi(m[1])
			offset, _ := strconv.Atoi(m[2])
			return string([]rune(text)[offset : offset+omitted])
		})
		if whole != text {
			t.Errorf("the notes do not lead back:\n%s", short)
		}
	})
}

func BenchmarkExcerpt(b *testing.B) {
	var distinct strings.Builder
	for i := range 80_000 {
		fmt.Fprintf(&distinct, "%c%c %s\n", '一'+i/300, '一'+i%300, errorLines[i%len(errorLines)])
	}
	for name, lines := range map[string]string{
		"clean":    progress(100),
		"errors":   strings.Join(errorLines, "\n"),
		"source":   strings.Join(harmlessLines, "\n"),
		"one line": quote(progress(100)),
		"distinct": distinct.String(),
	} {
		for _, megabytes := range []int{6, 60} {
			b.Run(fmt.Sprintf("%s/%dMB", name, megabytes), func(b *testing.B) {
				text := strings.Repeat(lines, megabytes<<20/len(lines)+1)[:megabytes<<20]
				for b.Loop() {
					Source{Seq: 7}.Text(text, 4000)
				}
			})
		}
	}
}
