package clients

import (
	"cmp"
	"slices"
	"strings"
)

// A result is what a call gave.
type result struct {
	text string
	// failed and succeeded are flags that came with the text.
	failed, succeeded bool
	// shared is set if it answers several actions, so that a failure is of no one of them.
	shared bool
}

// A verdict is what a result says of itself.
type verdict struct {
	status
	groups
}

// statusBytes is how much of a result's end may hold its status.
const statusBytes = 300

// verdictOn returns the status in the result of a tool. Its groups are nil if there is none.
func verdictOn(text string, kind toolKind) (v verdict) {
	var opening, closing verdict
	for _, s := range known.statuses {
		if s.of != anyTool && s.of != kind.family() {
			continue
		}
		if s.last && closing.groups == nil {
			closing = verdict{s, s.match(tail(text, statusBytes))}
		} else if !s.last && opening.groups == nil {
			opening = verdict{s, s.match(text)}
		}
	}
	// A status at the start comes before any output, and so outranks one at the end.
	// But a command that has an exit code was not refused, whatever it printed.
	printed := kind == shell && opening.outcome == Refused && closing.groups["code"] != ""
	if opening.groups != nil && !printed {
		v = opening
	} else if closing.groups != nil {
		v = closing
	}
	if code := v.groups["code"]; code == "0" {
		v.outcome = Succeeded
	} else if code != "" {
		v.outcome = Failed
	}
	return v
}

func (s status) match(text string) groups {
	if !s.sieve.passes(text) {
		return nil
	}
	return match(s.pattern, text)
}

var (
	// errorOpening is how a tool that returns others' text says that it has none.
	errorOpening = re(`(?i)^(?:\{\s*"error":|\[?error\]?[:\n]|error (?:reading|executing|calling)|ENOENT|EISDIR|EACCES|` +
		`(?:file|path) (?:does not exist|not found)|no such file|cannot read|could not (?:read|find|open)|failed to |file content \(.*exceeds)`)
	// A tool that changes a file speaks only for itself, so any of these in its first line is a failure.
	errorWord = re(`(?i)(?:^|[\s"\[<])(?:errors?|failed|failure|cannot|can't|could not|couldn't|unable|denied|rejected|refused|invalid|not found|no such|` +
		`must|has not been read|does not exist|did not|no changes|not allowed|not permitted|read-only|blocked|aborted|found \w+ (?:matches|occurrences)|` +
		`ENOENT|EACCES|EPERM|modified since)(?:[\s:,\]>]|":\s*"|\.?$)|"(?:success|ok)": ?false`)
	folderListing = re(`^(?:OBSERVATION:\n)?Here's the files and directories|^<path>[^\n]*\n<type>directory<`)
)

// settle records how the action ended, and returns the result's status.
func (a *Action) settle(r result) verdict {
	v := verdictOn(r.text, a.kind)
	a.Outcome, a.Exit, a.Handle = v.outcome, v.groups["code"], ""
	switch {
	case a.Outcome == Running:
		a.Handle = v.groups["handle"]
		return v
	case r.failed && a.Outcome != Refused:
		a.Outcome = Failed
	case r.succeeded:
		a.Outcome = Succeeded
	case a.Outcome != Pending:
	case a.kind.family() == shells || Blanked(r.text):
		a.Outcome = Unknown
	case errorOpening.MatchString(head(r.text, 100)), a.changes() && errorWord.MatchString(firstLine(head(r.text, statusBytes))):
		a.Outcome = Failed
	default:
		a.Outcome = Succeeded
	}
	mixed := r.shared && (a.Outcome == Failed || a.Exit != "")
	if a.settleFiles(r, v, mixed && a.Outcome == Failed); mixed {
		a.Outcome, a.Exit = Unknown, ""
	}
	if !r.shared && (a.Outcome == Failed || a.checks && a.Outcome != Refused) {
		a.Telling = tellingLine(r.text, a.Outcome)
	}
	return v
}

func (a *Action) changes() bool { return a.kind.family() == fileTools && a.kind != readFile }

// settleFiles leaves in Files only what the result bears out.
func (a *Action) settleFiles(r result, v verdict, partly bool) {
	if file := v.groups["path"]; a.Files == nil && a.changes() && isPath(file) {
		a.Files, a.Sweeping = []File{{Path: resolve("", file), Op: Changed}}, false
	}
	partly = partly || a.Outcome == Failed && a.steps > 1
	if a.Outcome == Refused || a.Outcome == Failed && !partly || a.kind == readFile && folderListing.MatchString(head(r.text, statusBytes)) {
		a.Files, a.Sweeping = nil, a.Sweeping && a.Outcome == Failed && !a.changes()
		return
	}
	var missing []string
	if a.steps > 0 && a.Files != nil {
		missing = complaints(r.text)
	}
	a.Files = slices.DeleteFunc(a.Files, func(f File) bool {
		name := f.Path[strings.LastIndexByte(f.Path, '/')+1:]
		return slices.ContainsFunc(missing, func(line string) bool { return strings.Contains(line, name) })
	})
	for i := range a.Files {
		f := &a.Files[i]
		f.Unsure = f.Unsure || partly || a.changes() && a.Outcome == Unknown
		f.Stub = f.Op == Read && v.stub
		f.Shown = (f.Shown || a.kind == readFile && len(a.Files) == 1) && !f.Stub && !f.Unsure && !r.shared && !Blanked(r.text)
	}
}

// complaints returns the lines in which a shell's programs say that they could not use a file.
func complaints(output string) (lines []string) {
	const most = 50
	for line := range strings.Lines(output) {
		for _, complaint := range []string{"o such file or directory", "Permission denied", "Is a directory"} {
			if len(lines) < most && strings.Contains(line, complaint) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

var (
	colour = re(`\x1b\[[\d;?]*[A-Za-z]`)
	// isTrouble finds a line that says what went wrong, and isTally one that says how many tests passed.
	isTrouble = sifted(`^(?:--- FAIL|FAILED |not ok |panic:|fatal:|E {2,}\S|\S+:\d+(?::\d+)?: (?:error|undefined)|\S+\.go:\d+:\d+: )|` +
		`(?i:\berror(?:\[\w+\]| TS\d+)?: \S)|\w(?:Error|Exception): |panicked at|\b[1-9]\d* (?:failed|failing|errors?)\b|command not found|\*\*\* .*Error \d`)
	isTally = sifted(`^(?:ok\s+\S|PASS$|OK\b|FAIL\b|test result: )|\b\d+ (?:passed|passing)\b`)
	// frameLine is the client's or a task runner's, and says nothing of the cause.
	frameLine = re(`(?i)^(?:</?\w+>|<returncode>.*|[\W_]*|\[?(?:the )?(?:command |process )?(?:exit(?:ed)?|completed|finished)(?: with)?(?: exit)? (?:code|status).*|` +
		`(?:signal|process group pgid|directory|wall time|chunk id|original token count|command): .*|error: \(none\)|output:(?: \(empty\))?|` +
		`shell cwd was reset.*|\[(?:current working directory|python interpreter).*|now let's retry.*|.*ERROR task failed|script (?:completed|failed)|wall time .*)$`)
)

// tellingLine returns the last line of output that names a fault, or else that
// counts tests, or else, of a failure, that says anything.
func tellingLine(output string, outcome Outcome) string {
	const mostLines, longest = 200, 300
	var trouble, tally, last string
	lines := strings.Split(tail(unwrapped(output), mostLines*100), "\n")
	for _, line := range slices.Backward(lines[max(0, len(lines)-mostLines):]) {
		line = strings.TrimSpace(colour.ReplaceAllString(head(line, longest), ""))
		troubled := outcome != Succeeded && isTrouble(line)
		counts := (tally == "" || outcome != Succeeded && strings.HasPrefix(line, "FAIL")) && isTally(line)
		if !troubled && !counts && last != "" || frameLine.MatchString(line) {
			continue
		}
		if troubled {
			trouble = line
			break
		}
		if counts {
			tally = line
		}
		last = cmp.Or(last, line)
	}
	if outcome != Failed {
		last = ""
	} else if !strings.HasPrefix(tally, "FAIL") {
		tally = "" // something else failed
	}
	return strings.ToValidUTF8(Mask(ornament.ReplaceAllString(cmp.Or(trouble, tally, last), "")), "")
}

var ornament = re(`^<\w+>|</\w+>$|^=+ | =+$`)

// unwrapped returns the output in a result that ends with a JSON object, or else the result.
func unwrapped(text string) string {
	start := strings.Index(head(text, statusBytes), "{")
	if start < 0 || !strings.HasSuffix(text, "}") {
		return text
	}
	object := parseArguments(text[start:])
	if output, ok := object.lookup("output", "output_tail", "stdout", "error"); ok {
		return output + "\n" + object.text("stderr")
	}
	return text
}
