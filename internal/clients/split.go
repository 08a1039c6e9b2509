package clients

import (
	"strings"
)

// SplitUser reads a user message. Stable is the text that identifies it: what
// the client will send again. Hashes of it are stored.
func SplitUser(text string) (p Parts, stable string) {
	u := readUser(text, nil)
	if stable = withoutReminders(u.lasting); stable == "" {
		stable = strings.TrimSpace(text)
		u.Volatile = stable != ""
	}
	return u.Parts, stable
}

// A userText is a user message, taken apart.
type userText struct {
	Parts
	// lasting is the text without what is only ever on the newest message.
	lasting string
	// form is set if the whole message has a known form, whose parts are in groups.
	form   *form
	groups groups
	// quoted is the part of Words that the client marks as the person's.
	quoted string
	// unsure is text that only its shape keeps from being Words.
	unsure string
	// notes is the blocks that the program added.
	notes []string
	// expands is set if it ends with a command whose prompt is yet to come.
	expands bool
}

// leastExpansion is in bytes. Shorter text after a command may have been typed, and so is kept.
const leastExpansion = 200

func readUser(text string, extra []block) userText {
	u := userText{lasting: withoutPassing(strings.TrimSpace(text))}
	if u.form, u.groups = formOf(u.lasting, text); u.form != nil {
		u.Live, u.Result, u.Summary = u.form.live, u.form.result, u.form.summary
		u.Words = strings.TrimSpace(u.groups["words"])
		if rules := u.groups["standing"]; rules != "" {
			u.States = []State{{Key: u.form.prefix, Text: rules}}
		}
		return u
	}
	// What may be a result may quote anything, so no block inside it counts.
	if isUnknownElement(u.lasting, extra) {
		u.unsure, u.Ambiguous = u.lasting, true
		return u
	}
	var s speech
	for piece, b := range scan(text, extra) {
		if b == nil {
			s.prose.WriteString(piece)
			continue
		}
		s.add(piece, b)
		u.States = append(u.States, statesOf(piece, b)...)
		u.Summary = u.Summary || b.kind == summary
		if b.kind != spoken {
			u.notes = append(u.notes, piece)
		}
	}
	s.endProse()
	u.Words, u.quoted, u.expands = within(text, strings.TrimSpace(s.all.String())), strings.Join(s.quoted, "\n"), s.expands
	if u.quoted == "" && afterElements(u.Words) == "" {
		u.Words, u.unsure = "", u.Words
	}
	if u.Ambiguous = u.unsure != ""; outputLabel(u.lasting) != "" {
		u.Ambiguous, u.States, u.Summary = true, nil, false
	}
	return u
}

// within returns words as a part of text, if they are one, so that a long message is not held twice.
func within(text, words string) string {
	if at := strings.Index(text, words); at >= 0 {
		return text[at : at+len(words)]
	}
	return words
}

// relayedWords returns what the person typed, if a system message passes that on.
func (u userText) relayedWords() string {
	words := relayed(u.Words)
	for _, note := range u.notes {
		if inside, ok := strings.CutPrefix(strings.TrimSpace(note), reminderOpen); ok {
			words = joinLines(words, relayed(strings.TrimSpace(strings.TrimSuffix(inside, reminderClose))))
		}
	}
	return words
}

func formOf(text, untrimmed string) (*form, groups) {
	for i := range known.forms {
		f := &known.forms[i]
		if !strings.HasPrefix(text, f.prefix) || !strings.HasSuffix(untrimmed, f.suffix) {
			continue
		}
		if f.pattern == nil {
			return f, nil
		}
		if g := match(f.pattern, text); g != nil {
			return f, g
		}
	}
	return nil, nil
}

// withoutPassing drops the blocks that a client puts only on its newest message.
func withoutPassing(text string) string {
	var kept strings.Builder
	copied, at := 0, 0
	for piece, b := range scan(text, nil) {
		if b != nil && b.kind == passing {
			kept.WriteString(text[copied:at])
			copied = at + len(piece)
		}
		at += len(piece)
	}
	if copied == 0 {
		return text
	}
	return strings.TrimSpace(kept.String() + text[copied:])
}

// speech gathers a person's words from the pieces of a message.
type speech struct {
	all    strings.Builder
	quoted []string
	// prose is the text since the last block, and command the one being read.
	prose   strings.Builder
	command string
	expands bool
}

func (s *speech) add(piece string, b *block) {
	if strings.TrimSpace(s.prose.String()) != "" {
		s.endProse()
	}
	switch b.kind {
	case commandTitle:
		s.expands = s.command == ""
	case commandName:
		s.endCommand()
		s.command = b.inside(piece)
	case commandArguments:
		s.command = strings.TrimSpace(s.command + " " + b.inside(piece))
	case commandOutput:
		if s.expands = false; !strings.Contains(s.command, " ") {
			s.command = "" // such as /clear: it says nothing to the model
		}
	case spoken:
		s.endProse()
		s.quote(b.inside(piece))
	case reminder:
		s.endProse()
		s.quote(relayed(b.inside(piece)))
	default:
		s.endProse()
	}
}

func (s *speech) quote(words string) {
	if words != "" {
		s.quoted = append(s.quoted, words)
		s.all.WriteString("\n" + words + "\n")
	}
}

func (s *speech) endCommand() {
	s.quote(s.command)
	s.command = ""
}

func (s *speech) endProse() {
	s.endCommand()
	prose := s.prose.String()
	if !s.expands || len(prose) < leastExpansion {
		s.all.WriteString(prose)
	}
	s.expands = s.expands && strings.TrimSpace(prose) == ""
	s.prose.Reset()
}

// relayed returns what the person typed, if note passes that on.
func relayed(note string) string { return strings.TrimSpace(matchAny(known.relays, note)["words"]) }

// SplitSystem reads a system or developer message. All its text stands: the
// part that has no key of its own is a State whose key is its text.
func SplitSystem(text string) Parts {
	p := Parts{Volatile: true, Words: readUser(text, nil).relayedWords()}
	// A mode may be stated with no tag, after other notes. It then runs to the end.
	var rest, mode strings.Builder
	plain := &rest
	for piece, b := range scan(text, nil) {
		var states []State
		switch {
		case b == nil && opensMode(piece):
			mode.Reset()
			plain = &mode
		case b == nil:
		case b.kind == passing && len(piece) == len(text):
			return Parts{Volatile: true, Live: Alone}
		default:
			states = statesOf(piece, b)
		}
		if p.States = append(p.States, states...); states == nil {
			plain.WriteString(piece)
		}
	}
	if mode.Len() > 0 {
		p.States = append(p.States, State{Key: ModeKey, Text: strings.TrimSpace(mode.String())})
	}
	if p.States != nil {
		text = strings.TrimSpace(rest.String())
	}
	if text != "" {
		p.States = append([]State{{Key: text, Text: text}}, p.States...)
	}
	return p
}

// SplitResult reads a tool result, as SplitUser reads a user message.
func SplitResult(text string) (p Parts, stable string) {
	text = strings.TrimSpace(text)
	p.States = claimsIn(text)
	if endsInPassing(text) {
		text = withoutPassing(text)
	}
	return p, withoutReminders(text)
}

func endsInPassing(text string) bool {
	for _, b := range blocksByInitial['<'] {
		if b.kind == passing && strings.HasSuffix(text, b.close) {
			return true
		}
	}
	return false
}
