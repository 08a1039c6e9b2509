package clients

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// fileKey starts the key of an instruction file. Its path follows.
const fileKey = "file "

// statesOf returns the standing state in a block.
func statesOf(piece string, b *block) []State {
	piece = strings.TrimSpace(piece)
	switch b.kind {
	case standing:
		return []State{{Key: cmp.Or(b.key, firstLine(piece)), Text: piece}}
	case environment:
		return fieldsOf(strings.Trim(b.open, "<>"), b.inside(piece))
	case reminder:
		note := b.inside(piece)
		if opensMode(note) || modeNote.MatchString(head(note, 80)) {
			return []State{{Key: ModeKey, Text: piece}}
		} else if relayed(note) == "" {
			return instructionFiles(piece)
		}
	default:
	}
	return nil
}

// opensMode reports whether a note starts as a known agent's statement of the mode does.
func opensMode(note string) bool {
	return slices.ContainsFunc(known.modes, func(opening string) bool { return strings.HasPrefix(note, opening) })
}

// fieldsOf returns each element in a block. What is not one is a last field.
func fieldsOf(tag, text string) (fields []State) {
	for text != "" {
		name, rest, ok := cutElement(text)
		if !ok {
			rest = ""
		}
		field := State{Key: tag + " " + name, Text: strings.TrimSpace(text[:len(text)-len(rest)]), Tag: tag}
		if last := len(fields) - 1; last >= 0 && fields[last].Key == field.Key {
			fields[last].Text += "\n" + field.Text // a list
		} else {
			fields = append(fields, field)
		}
		text = rest
	}
	return fields
}

// instructionFiles returns the files in a reminder, each in a reminder of its own.
func instructionFiles(piece string) (files []State) {
	var starts []int
	at := len(reminderOpen)
	for line := range strings.Lines(piece[at:]) {
		if g := matchAny(known.fileHeadings, strings.TrimSpace(head(line, 500))); g != nil {
			if last := len(files) - 1; last >= 0 && files[last].Key == fileKey {
				files[last].Key += g["path"] // the heading before named no file
			} else {
				files, starts = append(files, State{Key: fileKey + g["path"]}), append(starts, at)
			}
		}
		at += len(line)
	}
	for i := range files {
		text := piece
		if i < len(files)-1 {
			text = piece[:starts[i+1]] + reminderClose
		}
		if i > 0 {
			text = reminderOpen + "\n" + text[starts[i]:]
		}
		files[i].Text = text
	}
	return files
}

// claimsIn returns the standing state that a result seems to hold.
func claimsIn(result string) (claims []State) {
	if slices.ContainsFunc(known.switches, func(s modeSwitch) bool { return strings.HasPrefix(result, s.prefix) }) {
		claims = []State{{Key: ModeKey, Text: firstLine(result)}}
	}
	if strings.HasSuffix(result, reminderClose) {
		for piece, b := range scan(result, nil) {
			if b != nil && b.kind == reminder {
				claims = append(claims, statesOf(piece, b)...)
			}
		}
	}
	return claims
}

// Vouches reports whether a state in the result of a call was put there by the
// client, and not by whatever the tool read.
func Vouches(call Call, result string, state State) bool {
	result = strings.TrimSpace(result)
	switched := func(s modeSwitch) bool { return s.tool == call.Name && strings.HasPrefix(result, s.prefix) }
	if slices.ContainsFunc(known.switches, switched) {
		return state == State{Key: ModeKey, Text: firstLine(result)}
	}
	for _, w := range known.wrappers {
		if w.tool != call.Name {
			continue
		}
		file, wrapped := parseArguments(call.Arguments).text(w.argument), w.pattern.FindStringSubmatch(result)
		if file == "" || wrapped == nil {
			continue
		}
		after := result[len(wrapped[0]):]
		if withoutReminders(after) == "" && slices.Contains(claimsIn(after), state) {
			return state.Key == ModeKey || governs(strings.TrimPrefix(state.Key, fileKey), cmp.Or(named(w.pattern, wrapped)["path"], file))
		}
	}
	return false
}

// governs reports whether an instruction file is in a folder above file. One
// in a hidden folder, such as .claude/rules, counts as being beside that folder.
func governs(instructions, file string) bool {
	folder := path.Dir(resolve("", instructions))
	if hidden := strings.LastIndex(folder, "/."); hidden > 0 {
		folder = folder[:hidden]
	}
	return strings.HasPrefix(resolve("", file), strings.TrimSuffix(folder, "/")+"/")
}
