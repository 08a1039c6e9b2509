package document

import (
	"regexp"
	"strings"
)

// An errorForm is one way in which programs report an error.
type errorForm struct {
	// hints spare most lines the pattern: one of them must be in the line's shape, in either case.
	hints   []string
	pattern *regexp.Regexp
}

func newErrorForm(hints, pattern string) errorForm {
	return errorForm{strings.Split(hints, "|"), regexp.MustCompile(pattern)}
}

// lineStart is where a program's own line begins, after any timestamp, line number or job name.
const lineStart = `(?:^|[\t→|\]]|\d[Z:]? )\s*`

var errorForms = [...]errorForm{
	// Compilers and linters.
	newErrorForm("error", `\berror(\[\w+\]| [A-Z]+\d+):|[\d)]: (fatal )?error\b|\d:\d+ +error  |\bCMake Error\b`),
	newErrorForm(":1:1: |:1:0: |.kt:1|_test.go:1: ", `\w\.\w+:\d+:\d+: \S|\be: \S+\.kt:\d|  \w+_test\.go:\d+: \S`),
	newErrorForm("undefined |unresolved ", `\b(undefined reference to|[Uu]ndefined symbols?|unresolved external symbol)\b`),
	// Crashes and tracebacks.
	newErrorForm("panic|traceback|fault|dumped|data race|assertion",
		`\bpanic: |\bpanicked at\b|Traceback \(most recent|Segmentation fault|core dumped|DATA RACE|\b[Aa]ssertion .*failed`),
	newErrorForm("error|exception", `\w(Error|Exception)( \[\w+\])?: +\S|Exception in thread|Unhandled exception|`+
		`:in .*\([\w:]+Error\)$|`+lineStart+`(Caused by: )?((\w+\.){2,}\w+Exception|AssertionError)$`),
	// Test runners.
	newErrorForm("fail", `(^|[^\w.])FAIL(ED|URES?)?($|[\s:!\]])|\bFailure(/Error)?:($| \D)|: Failure$|\bFailed \S+ \[`),
	newErrorForm("not ok|e   |●|✕|✗|✘|✖|×", lineStart+`(not ok\b|E {3,}\S|● .* › |[✕✗✘✖×] \S)`),
	newErrorForm("1 fail|1 error|failures: |errors: |failed: ", `(^|\s)[1-9]\d* (failed|failing|failures?|errors?)($|[,;.]| in | \(| \|)|\b(Failures|Errors|Failed): +[1-9]`),
	// Shells, build tools and logs.
	newErrorForm("not found|no such file|denied|refused|not recognized|unbound|syntax error",
		`: (command )?not found|No such file or directory|[Pp]ermission denied|[Cc]onnection refused|is not recognized as|: unbound variable|: syntax error`),
	newErrorForm("***|err!|npm error|error]|::error|conflict (|exit",
		`make(\[\d+\])?: \*\*\*|\bERR! |\bnpm error |\[error\]|::error\b|\bCONFLICT \(|\bexit(ed with)? (code|status):? [1-9]\d*\.?$`),
	newErrorForm("error:|fatal:", `\b(Error|Fatal): +\S|\b(error|fatal): +\S+ +[^\s=|]`),
	newErrorForm("error|fatal|critical", `(^|[^\w.])(ERROR|FATAL|CRITICAL)([:\]]| +[^\s=])|\blevel"?[=:] ?"?(error|fatal)\b`),
}

var (
	// codeBefore matches what stands before an error's words in a string, a comment or a statement.
	codeBefore = regexp.MustCompile("(\\(|= )\\w?[\"'`]|" + lineStart + "[\"'`]$|(^|[\\s→])(//|/\\*|# )|" +
		`(^|[\s→])(raise|throws?|except|catch|rescue|return|class|case|def|func|import|echo|printf|assert)\s`)
	// noError matches a test that passed, a warning, an empty field, and the end of a line of code.
	noError = regexp.MustCompile(`\bPASS(ED)?\b|=== RUN|[✓✔]|\.\.\. ok$|` + lineStart + `ok \d|: (warning|note):|` +
		`(?i:error): +(0|nil|null|None|false)$|(\S[,;(]|\) \{)$`)
)
