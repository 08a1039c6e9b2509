package clients

import (
	"cmp"
	"strings"
)

// textCallsIn returns the calls that a reply holds if its agent writes them as
// text. Of the ways to read it, that which starts first counts, since a call
// may quote anything.
func textCallsIn(reply string, ways []textCall) (calls []Call) {
	var best *textCall
	first := len(reply)
	for i, way := range ways {
		if at := way.pattern.FindStringIndex(reply); at != nil && at[0] < first {
			best, first = &ways[i], at[0]
		}
	}
	if best == nil {
		return nil
	}
	for _, found := range best.pattern.FindAllStringSubmatch(reply, -1) {
		calls = append(calls, best.call(named(best.pattern, found)))
	}
	return calls
}

func (t *textCall) call(g groups) Call {
	name, args := cmp.Or(g["tool"], t.tool), arguments{}
	switch {
	case g["json"] != "":
		whole := parseArguments(g["json"])
		name = whole.text("name")
		args, _ = whole["arguments"].(map[string]any)
	case g["literal"] != "":
		args = parseLiteral(g["literal"], nil)
	case g["body"] != "":
		args = taggedArguments(g["body"])
	default:
		for key, value := range g {
			args[key] = value
		}
	}
	return Call{Name: name, Arguments: args.String()}
}

var argumentTag = re(`<(?:(parameter)=)?(\w+)>`)

// taggedArguments reads <name>value</name> and <parameter=name>value</parameter>.
func taggedArguments(body string) arguments {
	args := arguments{}
	for {
		m := argumentTag.FindStringSubmatch(body)
		if m == nil {
			return args
		}
		_, body, _ = strings.Cut(body, m[0])
		var value string
		value, body, _ = strings.Cut(body, "</"+cmp.Or(m[1], m[2])+">")
		args[m[2]] = strings.TrimPrefix(value, "\n")
	}
}
