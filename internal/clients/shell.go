package clients

import "strings"

// A step is one simple command of a shell script.
type step struct {
	words []word
	// outputs are the files that its output is sent to.
	outputs []word
	// input is its here-document, and replaces is set if output overwrites a file.
	input    word
	replaces bool
	// after is the operator before it, such as "&&".
	after string
}

// A word is literal if the shell would expand nothing in it.
type word struct {
	text    string
	literal bool
}

// A shellScanner splits a script into steps. It knows quoting, redirection and
// here-documents, and takes the rest of the language for plain words.
type shellScanner struct {
	rest  string
	steps []step
	// waiting are the here-documents that start on the next line.
	waiting []hereDocument
}

type hereDocument struct {
	step   int
	end    string
	quoted bool
}

var shellOperator = re(`^(?:&&|\|\||\|&?|\d?>&[\d-]|&>>?|\d?>[>|]?|<<<|<<-?|[<;&()\n])`)

func stepsOf(script string) []step {
	s := shellScanner{rest: script, steps: []step{{}}}
	for s.skipBlanks(); s.rest != ""; s.skipBlanks() {
		current := &s.steps[len(s.steps)-1]
		operator := shellOperator.FindString(head(s.rest, 4))
		s.rest = s.rest[len(operator):]
		switch {
		case operator == "" && s.rest[0] == '#':
			s.rest = s.rest[len(firstLine(s.rest)):]
		case operator == "":
			current.words = append(current.words, s.word())
		case strings.Contains(operator, ">&"):
		case strings.Contains(operator, ">"):
			current.outputs, current.replaces = append(current.outputs, s.word()), operator == ">"
		case operator == "<<" || operator == "<<-":
			s.skipBlanks()
			quoted := strings.ContainsAny(head(s.rest, 1), `'"\`)
			s.waiting = append(s.waiting, hereDocument{len(s.steps) - 1, s.word().text, quoted})
		case operator[0] == '<':
			s.word()
		default:
			if operator == "\n" {
				s.readHereDocuments()
			}
			if operator != "\n" || len(current.words) > 0 {
				s.steps = append(s.steps, step{after: operator})
			}
		}
	}
	return s.steps
}

func (s *shellScanner) skipBlanks() {
	for continued := true; continued; {
		s.rest, continued = strings.CutPrefix(strings.TrimLeft(s.rest, " \t\r"), "\\\n")
	}
}

func (s *shellScanner) readHereDocuments() {
	for _, doc := range s.waiting {
		size, end := 0, 0
		for line := range strings.Lines(s.rest) {
			if end += len(line); strings.TrimSpace(line) == doc.end {
				break
			}
			size = end
		}
		text := s.rest[:size]
		s.steps[doc.step].input = word{text, doc.quoted || !strings.ContainsAny(text, "$`\\")}
		s.rest = s.rest[end:]
	}
	s.waiting = nil
}

func (s *shellScanner) word() word {
	s.skipBlanks()
	var text strings.Builder
	var quote byte
	literal, depth, i := true, 0, 0 // depth counts the open $(
	for ; i < len(s.rest); i++ {
		c := s.rest[i]
		switch {
		case c == quote:
			quote = 0
			continue
		case quote == '\'':
		case c == '\\' && i+1 < len(s.rest):
			i++
			c = s.rest[i]
		case c == '$' || c == '`':
			literal = false
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
			continue
		case c == '(' && (depth > 0 || i > 0 && s.rest[i-1] == '$'):
			depth++
		case c == ')' && depth > 0:
			depth--
		case depth == 0 && strings.IndexByte(" \t\r\n;&|()<>", c) >= 0:
			s.rest = s.rest[i:]
			return word{text.String(), literal}
		case strings.IndexByte("*?[{", c) >= 0:
			literal = false
		}
		text.WriteByte(c)
	}
	s.rest = ""
	return word{text.String(), literal}
}
