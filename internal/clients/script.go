package clients

import (
	"strconv"
	"strings"
)

// A nestedCall is a call that a script makes.
type nestedCall struct {
	tool      string
	arguments arguments
}

const stringLiteral = `"(?:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.)*'|` + "`(?:[^`\\\\]|\\\\.)*`"

var (
	// scriptToken matches strings too, so that nothing inside one is taken for code.
	scriptToken  = re(`(?s)(?:(\w+)\s*=\s*(?:String\.raw)?)?(` + stringLiteral + `)|\btools\.(\w+)\(|//[^\n]*`)
	literalToken = re(`(?s)^\s*(` + stringLiteral + `|[\w.-]+|\S)`)
	isScript     = re(`\b(?:await|text\(|ALL_TOOLS)`)
)

// nestedCalls returns the calls in a JavaScript program that reaches tools as
// tools.NAME(…), or in a batch. Any other call stands for itself.
func nestedCalls(call Call, args arguments) (calls []nestedCall) {
	if list := known.batches[call.Name]; list != "" {
		return batchedCalls(call.Name, list, args)
	}
	script := args.text("input", "code")
	if call.Name != "exec" || !isScript.MatchString(script) {
		return []nestedCall{{call.Name, args}}
	}
	constants := map[string]string{}
	for _, at := range scriptToken.FindAllStringSubmatchIndex(script, -1) {
		if at[2] >= 0 {
			constants[script[at[2]:at[3]]] = unquote(script[at[4]:at[5]])
		} else if at[6] >= 0 {
			calls = append(calls, nestedCall{script[at[6]:at[7]], parseLiteral(script[at[1]:], constants)})
		}
	}
	if calls == nil {
		return []nestedCall{{"script", arguments{}}}
	}
	return calls
}

// parseLiteral reads the JavaScript or Python value that source starts with, as
// arguments. What would have to be computed is left out.
func parseLiteral(source string, constants map[string]string) arguments {
	p := literalParser{rest: source, constants: constants}
	switch value := p.value(0).(type) {
	case map[string]any:
		return value
	case string:
		return arguments{"input": value}
	}
	return arguments{}
}

type literalParser struct {
	rest      string
	constants map[string]string
}

func (p *literalParser) next() string {
	m := literalToken.FindStringSubmatch(p.rest)
	if m == nil {
		p.rest = ""
		return ""
	}
	p.rest = p.rest[len(m[0]):]
	return m[1]
}

// take consumes a mark, if it comes next.
func (p *literalParser) take(mark string) (taken bool) {
	p.rest, taken = strings.CutPrefix(strings.TrimSpace(p.rest), mark)
	return taken
}

func (p *literalParser) value(depth int) any {
	const deepest = 8
	token := p.next()
	switch {
	case token == "" || depth > deepest:
		return nil
	case token == "{":
		return p.object(depth)
	case token == "[":
		items := []any{}
		for more := true; more && !p.take("]"); more = p.take(",") || strings.HasPrefix(p.rest, "]") {
			items = append(items, p.value(depth+1))
		}
		return items
	case p.take("+"):
		return nil
	case len(token) > 1 && strings.ContainsAny(token[:1], "\"'`"):
		return unquote(token)
	}
	if number, err := strconv.Atoi(token); err == nil {
		return float64(number)
	} else if text, ok := p.constants[token]; ok {
		return text
	}
	return nil
}

func (p *literalParser) object(depth int) map[string]any {
	members := map[string]any{}
	for more := true; more && !p.take("}"); more = p.take(",") || strings.HasPrefix(p.rest, "}") {
		name := strings.Trim(p.next(), `"'`)
		if p.take(":") {
			members[name] = p.value(depth + 1)
		} else if text, ok := p.constants[name]; ok {
			members[name] = text
		}
	}
	return members
}

func unquote(literal string) string {
	var text strings.Builder
	for rest := literal[1 : len(literal)-1]; rest != ""; {
		plain, escaped, found := strings.Cut(rest, `\`)
		text.WriteString(plain)
		if !found || escaped == "" {
			break
		}
		char, _, after, err := strconv.UnquoteChar(`\`+escaped, 0)
		if err != nil { // a character that stands for itself, such as a quote
			text.WriteByte(escaped[0])
			rest = escaped[1:]
			continue
		}
		text.WriteRune(char)
		rest = after
	}
	return text.String()
}
