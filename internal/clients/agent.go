package clients

import (
	"maps"
	"regexp"
	"strings"
)

// An agent is one program's conventions. A request seldom says who sent it, so
// those of all agents apply at once: each must be too peculiar to misread another's.
type agent struct {
	// name is what a person calls it: its command, if it has one.
	name string
	// signs tell it from others, near the start of its system text or of its User-Agent header.
	signs []string

	// blocks are what it adds to user and system messages.
	blocks []block
	// forms are the whole user messages that it writes.
	forms []form
	// modes are the openings of reminders that set the mode.
	modes []string
	// relays match a reminder that passes on what the person typed, as the group "words".
	relays []*regexp.Regexp
	// fileHeadings match the line above an instruction file in a reminder, with the group "path".
	fileHeadings []*regexp.Regexp
	// folders match its statement of the working folder, as the group "path".
	folders []*regexp.Regexp

	// tools are those whose name and arguments do not show their kind.
	tools map[string]toolKind
	// batches names the argument of each tool that does a list of things. Its
	// result is a list too, of objects with "success", and "result" or "error".
	batches map[string]string
	// textCalls find the calls that it has the model write as text.
	textCalls []textCall
	// statuses are how its results say that a call ended.
	statuses []status
	// notices match a block that reports the end of a process, with the group "handle".
	notices []*regexp.Regexp
	// switches are the results that set the mode.
	switches []modeSwitch
	// wrappers are how it encloses a file's text.
	wrappers []wrapper
	// answers match the result of a question tool, once for each answer, with
	// the groups "words" and, if it is repeated there, "question". "notes" adds to
	// the words, and "next" is the start of the following answer.
	answers []*regexp.Regexp
}

// A block starts a line with open, and runs to close, or to the end if close is empty.
type block struct {
	open, close string
	kind        blockKind
	key         string // of a standing block; by default its first line
}

type blockKind int

const (
	injected     blockKind = iota // the program's, and of no lasting use
	reminder                      // the program's; its opening says what it is
	standing                      // stands until another has its key
	environment                   // each of its fields stands by itself
	passing                       // only ever on the newest message
	summary                       // the client's own summary of its history
	spoken                        // wraps the person's words
	commandTitle                  // comes first if the command expands into a prompt
	commandName
	commandArguments
	commandOutput // of a command that the client itself answers
)

func tag(name string, kind blockKind) block {
	return block{open: "<" + name + ">", close: "</" + name + ">", kind: kind, key: name}
}

func tags(kind blockKind, names ...string) (blocks []block) {
	for _, name := range names {
		blocks = append(blocks, tag(name, kind))
	}
	return blocks
}

// A form is a message that starts with prefix, and matches pattern if there is
// one. Of its text, only the groups "words" and "standing" are a person's words
// and standing state. In a result, the group "output" is what the call gave,
// and "command" is a command that the person ran.
type form struct {
	prefix string
	// suffix is white space at the end, which nothing that is typed has.
	suffix  string
	pattern *regexp.Regexp
	live    Extent
	result  bool
	summary bool
	// framed is set if the output always starts with the client's own words.
	framed bool
	// sequel finds the person's next words, if the client joins them to a result.
	sequel func(calls []Call, output string) string
	// textCalls are its agent's. They are filled in by register.
	textCalls []textCall
}

// A status is a result's own statement of how the call ended. It has a fixed
// place, at the start unless last is set, so that prose cannot pass for it.
//
// The group "code" is an exit code, and decides the outcome. "handle" names a
// process, "path" the file that was changed, "folder" the shell's folder, and
// "words" the person's reason for a refusal.
type status struct {
	pattern *regexp.Regexp
	last    bool
	outcome Outcome
	// of limits it to the results of shells or of file tools.
	of family
	// stub marks a note in place of a file that was read before.
	stub bool
	// sieve is made from the pattern when the agent is registered.
	sieve sieve
}

// A modeSwitch is a result of tool that starts with prefix.
type modeSwitch struct{ tool, prefix string }

// A wrapper matches the start of a result, up to the end of the file in it. The
// tool and its path argument tell it from a bare file that only looks wrapped.
type wrapper struct {
	tool, argument string
	pattern        *regexp.Regexp
}

// A textCall matches a call in a reply. The groups are its arguments, except
// that "tool" is its name, "json" a JSON call, "literal" its arguments as a Python
// or JavaScript value, and "body" its arguments in tags.
type textCall struct {
	tool    string
	pattern *regexp.Regexp
}

var (
	// known is the conventions of all agents together.
	known = agent{tools: map[string]toolKind{}, batches: map[string]string{}}
	// blocksByInitial spares most lines any comparison.
	blocksByInitial [256][]block
)

// register adds an agent's conventions. Each agent's file calls it once.
func register(a agent) {
	for _, text := range a.signs {
		signs = append(signs, sign{text, a.name})
	}
	for _, b := range a.blocks {
		blocksByInitial[b.open[0]] = append(blocksByInitial[b.open[0]], b)
	}
	for i := range a.forms {
		a.forms[i].textCalls = a.textCalls
	}
	for i := range a.statuses {
		a.statuses[i].sieve = sieveFor(a.statuses[i].pattern)
	}
	maps.Copy(known.tools, a.tools)
	maps.Copy(known.batches, a.batches)
	known.forms = append(known.forms, a.forms...)
	known.modes = append(known.modes, a.modes...)
	known.relays = append(known.relays, a.relays...)
	known.fileHeadings = append(known.fileHeadings, a.fileHeadings...)
	known.folders = append(known.folders, a.folders...)
	known.textCalls = append(known.textCalls, a.textCalls...)
	known.statuses = append(known.statuses, a.statuses...)
	known.notices = append(known.notices, a.notices...)
	known.switches = append(known.switches, a.switches...)
	known.wrappers = append(known.wrappers, a.wrappers...)
	known.answers = append(known.answers, a.answers...)
}

func re(pattern string) *regexp.Regexp { return regexp.MustCompile(pattern) }

func patterns(sources ...string) (compiled []*regexp.Regexp) {
	for _, source := range sources {
		compiled = append(compiled, re(source))
	}
	return compiled
}

// groups are the named parts of a match. They are nil if there was none.
type groups map[string]string

func match(pattern *regexp.Regexp, text string) groups {
	return named(pattern, pattern.FindStringSubmatch(text))
}

func named(pattern *regexp.Regexp, found []string) groups {
	if found == nil {
		return nil
	}
	g := groups{}
	for i, name := range pattern.SubexpNames() {
		if name != "" && found[i] != "" {
			g[name] = found[i]
		}
	}
	return g
}

func matchAny(patterns []*regexp.Regexp, text string) groups {
	for _, pattern := range patterns {
		if g := match(pattern, text); g != nil {
			return g
		}
	}
	return nil
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func head(text string, n int) string { return text[:min(n, len(text))] }

func tail(text string, n int) string { return text[max(0, len(text)-n):] }
