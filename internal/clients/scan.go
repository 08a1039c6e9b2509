package clients

import (
	"iter"
	"strings"
)

// Tags names more tags whose blocks a program adds to user messages. It is a
// list with spaces between, so that settings which hold it can be compared.
type Tags string

var tagName = re(`^[A-Za-z][\w.:-]*$`)

// ValidTag reports whether name can be one of [Tags].
func ValidTag(name string) bool { return tagName.MatchString(name) }

func (t Tags) blocks() (blocks []block) {
	for name := range strings.FieldsSeq(string(t)) {
		blocks = append(blocks, tag(name, injected), block{open: "<" + name + " ", close: "</" + name + ">"})
	}
	return blocks
}

// scan yields all of text in pieces: each block with its description, and each
// line outside them with nil. The extra blocks come before the known ones.
func scan(text string, extra []block) iter.Seq2[string, *block] {
	return func(yield func(string, *block) bool) {
		unclosed := map[string]bool{} // so that each missing end is sought only once
		for text != "" {
			size, b := blockAt(text, extra, unclosed)
			if start := strings.TrimLeft(text, " \t"); b == nil && start != "" {
				size, b = blockAt(text, blocksByInitial[start[0]], unclosed)
			}
			if b == nil {
				size = min(len(firstLine(text))+1, len(text))
			}
			if !yield(text[:size], b) {
				return
			}
			text = text[size:]
		}
	}
}

func blockAt(text string, blocks []block, unclosed map[string]bool) (size int, _ *block) {
	start := strings.TrimLeft(text, " \t")
	for i := range blocks {
		b := &blocks[i]
		if !strings.HasPrefix(start, b.open) || unclosed[b.close] {
			continue
		}
		if b.close == "" {
			return len(text), b
		}
		if size = through(text, b.close); size > 0 {
			return size, b
		}
		unclosed[b.close] = true
	}
	return 0, nil
}

var numberedLine = re(`^ *\d+(?:→|\t|: |\| )`)

// through returns the length of text up to the end of mark, or 0. A mark in a
// numbered line is part of a file that the block quotes.
func through(text, mark string) int {
	for from := 0; ; {
		at := strings.Index(text[from:], mark)
		if at < 0 {
			return 0
		}
		at += from
		if line := text[strings.LastIndexByte(text[:at], '\n')+1 : at]; !numberedLine.MatchString(head(line, 20)) {
			return at + len(mark)
		}
		from = at + len(firstLine(text[at:]))
	}
}

// inside returns the text of a block without its marks.
func (b *block) inside(piece string) string {
	text := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(piece), b.open), b.close)
	if b.open[0] == '<' && !strings.HasSuffix(b.open, ">") {
		_, text, _ = strings.Cut(text, ">") // attributes
	}
	return strings.TrimSpace(text)
}

const reminderOpen, reminderClose = "<system-reminder>", "</system-reminder>"

// withoutReminders drops reminders wherever they are. Stored hashes depend on
// every detail of it.
func withoutReminders(text string) string {
	var kept strings.Builder
	for {
		before, rest, opened := strings.Cut(text, reminderOpen)
		_, after, closed := strings.Cut(rest, reminderClose)
		if !opened || !closed {
			break
		}
		kept.WriteString(strings.TrimSpace(before))
		text = after
	}
	if kept.Len() == 0 {
		return strings.TrimSpace(text)
	}
	return kept.String() + strings.TrimSpace(text)
}
