package translate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
)

// A draft is a Chat Completions request in the making. Text is kept as raw
// JSON strings throughout, so that a long history is never decoded.
type draft struct {
	fields    wire.Object
	tools     []string
	toolNames []string
	turns     []turn
	// shown is what the latest tool results hold besides text. Only a user
	// message can carry it, and that must follow the last of them.
	shown   content
	dropped []string
	err     error
}

// A turn is one message of a draft.
type turn struct {
	role      string
	content   content
	reasoning content
	calls     []string
	callID    string
}

// sharedFields mean the same in every dialect, or are a server's own extensions.
var sharedFields = append([]string{
	"model", "stream", "temperature", "top_p", "top_k", "min_p", "seed", "presence_penalty", "frequency_penalty",
	"repetition_penalty", "chat_template_kwargs", "enable_thinking",
}, wire.PrivacyFields...)

// newDraft starts on a request. The caller sees to the handled fields. Any
// others are dropped, since strict servers refuse what they do not know.
func newDraft(request wire.Object, handled ...string) *draft {
	d := &draft{fields: request.Only(sharedFields...)}
	d.dropFields("", request.Without(sharedFields...).Without(handled...))
	return d
}

func (d *draft) drop(kind, name string) {
	if what := fmt.Sprintf("%s%.64s", kind, name); !slices.Contains(d.dropped, what) {
		d.dropped = append(d.dropped, what)
	}
}

func (d *draft) dropFields(prefix string, fields wire.Object) {
	for _, m := range fields {
		if m.Value != "null" {
			d.drop(prefix, m.Name)
		}
	}
}

func (d *draft) refuse(kind, name string) {
	d.err = cmp.Or(d.err, fmt.Errorf("the %s %.64q has no equivalent", kind, name))
}

// set gives a field a raw value, unless that is empty.
func (d *draft) set(name, value string) {
	if value != "" {
		d.fields = d.fields.With(name, value)
	}
}

// declare adds a function, whose description and parameters are raw and may be empty.
func (d *draft) declare(name, description, parameters string) {
	if slices.Contains(d.toolNames, name) {
		d.refuse("second tool named", name)
	}
	function := fmt.Sprintf(`{"name":%s,"description":%s,"parameters":%s}`,
		wire.Marshal(name), cmp.Or(description, `""`), cmp.Or(parameters, `{"type":"object","properties":{}}`))
	d.tools, d.toolNames = append(d.tools, `{"type":"function","function":`+function+"}"), append(d.toolNames, name)
}

// choose sets tool_choice to "auto", "none" or "required". Servers refuse one without tools.
func (d *draft) choose(mode string) {
	switch {
	case d.tools != nil:
		d.set("tool_choice", wire.Marshal(mode))
	case mode == "required":
		d.refuse("tool_choice", mode)
	}
}

// force makes the model call a function.
func (d *draft) force(name string) {
	if !slices.Contains(d.toolNames, name) {
		d.refuse("forced tool", name)
	}
	d.set("tool_choice", `{"type":"function","function":{"name":`+wire.Marshal(name)+"}}")
}

// demandSchema prescribes the reply's form.
func (d *draft) demandSchema(format wire.Object) {
	schema := format.Only("name", "description", "schema", "strict").With("name", cmp.Or(format.Get("name"), `"reply"`))
	d.set("response_format", `{"type":"json_schema","json_schema":`+schema.String()+"}")
}

// say adds a system or user message. Leading system text is one message, since
// strict templates take no more.
func (d *draft) say(role string, c content) {
	if role == "user" {
		c, d.shown = append(d.shown, c...), nil
	}
	d.show()
	if role == "system" && len(d.turns) == 1 && d.turns[0].role == role {
		d.turns[0].content = append(d.turns[0].content, c...)
	} else if len(c) > 0 {
		d.turns = append(d.turns, turn{role: role, content: c})
	}
}

// reply returns the assistant's message that ends the draft, adding one if need be.
func (d *draft) reply() *turn {
	d.show()
	if len(d.turns) == 0 || d.turns[len(d.turns)-1].role != "assistant" {
		d.turns = append(d.turns, turn{role: "assistant"})
	}
	return &d.turns[len(d.turns)-1]
}

// call adds a call to the reply. Its id and arguments are raw strings.
func (d *draft) call(id, name, arguments string) {
	reply := d.reply()
	function := `{"name":` + wire.Marshal(name) + `,"arguments":` + cmp.Or(arguments, `"{}"`) + "}"
	reply.calls = append(reply.calls, `{"id":`+cmp.Or(id, `""`)+`,"type":"function","function":`+function+"}")
}

// answer adds the result of a call.
func (d *draft) answer(id string, c content) {
	var text content
	for _, p := range c {
		if wire.IsString(p) {
			text = append(text, p)
		} else {
			d.shown = append(d.shown, p)
		}
	}
	d.turns = append(d.turns, turn{role: "tool", content: text, callID: cmp.Or(id, `""`)})
}

func (d *draft) show() {
	if d.shown != nil {
		d.turns, d.shown = append(d.turns, turn{role: "user", content: d.shown}), nil
	}
}

// finish returns the request, with an output cap unless that is 0.
func (d *draft) finish(outputCap int) (translated string, dropped []string, err error) {
	if d.err != nil {
		return "", nil, d.err
	}
	d.show()
	// The dialect knows what the cap is called, and how to ask for usage.
	controls := &wire.Request{Fields: d.fields, Model: d.fields.Text("model"), Stream: d.fields.Get("stream") == "true", Tools: new(wire.ToolList)}
	fields := wire.Members(chat.Dialect{}.Encode(controls, wire.Outgoing{Turn: true, OutputCap: outputCap}).String())
	if d.tools != nil {
		fields = fields.With("tools", wire.Array(d.tools...))
	} else {
		fields = fields.Without("parallel_tool_calls")
	}
	opening := fields.Without("messages").With("messages", "[").String()
	body := wire.Body{strings.TrimSuffix(opening, "}")}
	for i, t := range d.turns {
		if i > 0 {
			body = append(body, ",")
		}
		body = t.appendTo(body)
	}
	return append(body, "]}").String(), d.dropped, nil
}

func (t turn) appendTo(body wire.Body) wire.Body {
	body = t.content.appendTo(append(body, `{"role":"`, t.role, `","content":`))
	if t.reasoning != nil {
		body = t.reasoning.appendTo(append(body, `,"reasoning_content":`))
	}
	if t.calls != nil {
		body = append(body, `,"tool_calls":`, wire.Array(t.calls...))
	}
	if t.callID != "" {
		body = append(body, `,"tool_call_id":`, t.callID)
	}
	return append(body, "}")
}

// A content is a list of raw strings, which are text, and raw content parts.
type content []string

// withText adds raw if it is a string that says anything.
func (c content) withText(raw string) content {
	if spoken(raw) == "" {
		return c
	}
	return append(c, raw)
}

func (c content) withImage(url string) content {
	return append(c, `{"type":"image_url","image_url":{"url":`+url+"}}")
}

func (c content) withFile(name, data string) content {
	return append(c, `{"type":"file","file":{"filename":`+cmp.Or(name, `"document.pdf"`)+`,"file_data":`+data+"}}")
}

// appendTo spells mere text as one string, which is all that some servers take.
func (c content) appendTo(body wire.Body) wire.Body {
	if slices.ContainsFunc(c, func(p string) bool { return !wire.IsString(p) }) {
		parts := slices.Clone(c)
		for i, p := range parts {
			if wire.IsString(p) {
				parts[i] = `{"type":"text","text":` + p + "}"
			}
		}
		return append(body, wire.Array(parts...))
	}
	body = append(body, `"`)
	for i, text := range c {
		if i > 0 {
			body = append(body, `\n`)
		}
		body = append(body, text[1:len(text)-1])
	}
	return append(body, `"`)
}
