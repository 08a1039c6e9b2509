package history

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/index"
)

// arguments reads a call's arguments as small models write them: a number may
// be a string, a list may be its one item, and null or "" means omitted. The
// first mistake is kept in err, worded so that the model can correct it.
type arguments struct {
	values map[string]any
	err    error
}

func parseArguments(text string) *arguments {
	a := new(arguments)
	text = cmp.Or(strings.TrimSpace(text), "{}")
	if json.Unmarshal([]byte(text), &a.values, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) != nil {
		a.err = errors.New(`the arguments must be one JSON object, such as {"query": "words"} or {"seq": 12}`)
	}
	return a
}

func (a *arguments) want(name, what string) {
	a.err = cmp.Or(a.err, fmt.Errorf("%s must be %s", name, what))
}

func scalar(value any) (text string, ok bool) {
	switch v := value.(type) {
	case nil:
		return "", true
	case string:
		return strings.TrimSpace(v), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

func (a *arguments) text(name string) string {
	text, ok := scalar(a.values[name])
	if !ok {
		a.want(name, "a single value, not a list or an object")
	}
	return text
}

func (a *arguments) require(name, example string) {
	if a.text(name) == "" {
		a.want(name, fmt.Sprintf("given, as in {%q: %s}", name, example))
	}
}

func (a *arguments) list(name string) (list []string) {
	items, isList := a.values[name].([]any)
	if !isList {
		if text := a.text(name); json.Unmarshal([]byte(text), &items) != nil {
			items = []any{text}
		}
	}
	for _, item := range items {
		if text, ok := scalar(item); !ok {
			a.want(name, "a list of strings")
		} else if text != "" {
			list = append(list, text)
		}
	}
	return list
}

func (a *arguments) flag(name string) bool {
	set, err := strconv.ParseBool(cmp.Or(a.text(name), "false"))
	if err != nil {
		a.want(name, "true or false")
	}
	return set
}

func (a *arguments) number(name string) *int64 {
	text := a.text(name)
	if text == "" {
		return nil
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n < 0 || n != math.Trunc(n) {
		a.want(name, "a whole number, 0 or more")
		return nil
	}
	return new(int64(min(n, 1<<53)))
}

// bound is a seq that ends a range. Models that fill in every argument write 0 for none.
func (a *arguments) bound(name string) *int64 {
	if n := a.number(name); n != nil && *n > 0 {
		return n
	}
	return nil
}

// count is a number that defaults to 0.
func (a *arguments) count(name string) int {
	if n := a.number(name); n != nil {
		return int(min(*n, math.MaxInt32))
	}
	return 0
}

// millis reads a time. A bare date is a day in UTC: its start, or if last is set its end.
func (a *arguments) millis(name string, last bool) *int64 {
	text := a.text(name)
	if text == "" {
		return nil
	}
	for _, layout := range []string{time.RFC3339, minuteFormat, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			if last && layout == time.DateOnly {
				t = t.Add(24*time.Hour - time.Millisecond)
			}
			return new(t.UnixMilli())
		}
	}
	a.want(name, "an ISO 8601 time with a zone, such as 2026-05-01T09:30:00Z")
	return nil
}

func (a *arguments) ordered(name string, r Range) Range {
	if r.From != nil && r.To != nil && *r.From > *r.To {
		a.want(name+"_from", "no later than "+name+"_to")
	}
	return r
}

func (a *arguments) times(name string) Range {
	return a.ordered(name, Range{a.millis(name+"_from", false), a.millis(name+"_to", true)})
}

// filter reads the arguments that narrow events. session_search puts "event_" before them.
func (a *arguments) filter(prefix string) Filter {
	f := Filter{
		Seqs:   a.ordered(prefix+"seq", Range{a.bound(prefix + "seq_from"), a.bound(prefix + "seq_to")}),
		Millis: a.times(prefix + "time"),
	}
	for _, name := range a.list("event_types") {
		t := typeNamed(strings.ToLower(name))
		if f.Types |= t; t == 0 {
			a.want("event_types", "a list of user/message, assistant/message, tool/call, tool/result, compaction/summary or system")
		}
	}
	for _, name := range a.list(prefix + "surfaces") {
		switch visibility := conversation.Visibility(strings.ToLower(name)); visibility {
		case conversation.Current, conversation.Shadowed, conversation.LogOnly:
			f.Visibilities = append(f.Visibilities, visibility)
		default:
			a.want(prefix+"surfaces", "a list of current, shadowed or log-only")
		}
	}
	return f
}

// typeNamed knows DeepSeek Harness's names, and the ones that results show.
func typeNamed(name string) index.Type {
	switch name {
	case "user/message", "user":
		return index.User
	case "assistant/message", "assistant":
		return index.Assistant
	case "tool/call":
		return index.Call
	case "tool/result", "tool":
		return index.Result
	case "compaction/summary", "handoff":
		return index.Handoff
	case "system":
		return index.System
	}
	return 0
}
