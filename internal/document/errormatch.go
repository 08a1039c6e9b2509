package document

import (
	"bytes"
	"strings"
)

// An errorMatcher tells the lines of one text that report errors. Patterns are
// slow, so it tries only those that a line hints at, and once for each shape.
type errorMatcher struct {
	// shape is the last line without colours, and with 1 for each number but 0.
	// Repeats of an error share it.
	shape  []byte
	judged map[string]int
	tries  [len(errorForms)]int
}

const (
	noForm = -1
	// mostTries bounds the time and memory that one form takes of a huge text.
	mostTries = 20_000
)

// match returns the place in errorForms of the form that line has, or noForm.
func (m *errorMatcher) match(line string) int {
	m.setShape(line)
	hinted := hintedForms(m.shape)
	if hinted == [len(errorForms)]bool{} {
		return noForm
	}
	if form, ok := m.judged[string(m.shape)]; ok {
		return form
	}
	if m.judged == nil {
		m.judged = map[string]int{}
	}
	for form := range errorForms {
		if !hinted[form] || m.tries[form] == mostTries {
			continue
		}
		m.tries[form]++
		shape := string(m.shape)
		m.judged[shape] = noForm
		at := errorForms[form].pattern.FindStringIndex(shape)
		if at == nil {
			continue
		}
		// A pattern may start with the quote or space before its words.
		if codeBefore.MatchString(shape[:at[0]+1]) || noError.MatchString(shape) {
			break
		}
		m.judged[shape] = form
		return form
	}
	return noForm
}

var unescaper = strings.NewReplacer(`\t`, "\t", `\r`, "", `\"`, `"`, `\u001b`, "\x1b", `\u001B`, "\x1b")

func (m *errorMatcher) setShape(line string) {
	if strings.Contains(line, `\`) {
		line = unescaper.Replace(line)
	}
	shape, inNumber, inColour := m.shape[:0], false, false
	for _, c := range []byte(line) {
		isDigit := '0' <= c && c <= '9'
		switch {
		case c == '\x1b' || inColour:
			inColour = c == '\x1b' || c == '[' || c == ';' || isDigit
		case !isDigit:
			shape = append(shape, c)
		case inNumber:
			shape[len(shape)-1] = max(shape[len(shape)-1], min(c, '1'))
		default:
			shape = append(shape, min(c, '1'))
		}
		inNumber = isDigit && !inColour
	}
	m.shape = bytes.TrimRight(shape, " \t\r")
}

type formHint struct {
	text []byte
	form int
}

// hintsByStart indexes every form's hints by their first two bytes.
var hintsByStart = func() (index [1 << 10][]formHint) {
	for form := range errorForms {
		for _, hint := range errorForms[form].hints {
			key := startKey(hint[0], hint[1])
			index[key] = append(index[key], formHint{[]byte(hint), form})
		}
	}
	return index
}()

// startKey takes five bits of each byte, which are the same in both cases of a letter.
func startKey(first, second byte) int { return int(first&31)<<5 | int(second&31) }

func hintedForms(shape []byte) (hinted [len(errorForms)]bool) {
	for i := range len(shape) - 1 {
		for _, hint := range hintsByStart[startKey(shape[i], shape[i+1])] {
			if end := i + len(hint.text); end <= len(shape) && bytes.EqualFold(shape[i:end], hint.text) {
				hinted[hint.form] = true
			}
		}
	}
	return hinted
}
