package translate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// A responsesBridge carries a Responses request to the hub.
type responsesBridge struct {
	tools map[string]clientTool // by the name of the function that stands for each
}

// A clientTool is a tool as the client declared it.
type clientTool struct {
	namespace, name string
	custom          bool // it takes free text
}

// function returns the name of the function that stands for the tool.
func (t clientTool) function() string {
	const longest, digits = 64, 8
	if t.namespace == "" {
		return t.name
	}
	name := strings.TrimSuffix(t.namespace, "__") + "__" + t.name
	if len(name) <= longest {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.*s%x", longest-digits, name, sum[:digits/2])
}

// functionOf returns the function that a call or a tool_choice names.
func functionOf(o wire.Object) string {
	return clientTool{namespace: o.Text("namespace"), name: o.Text("name")}.function()
}

func (b *responsesBridge) Request(body string) (string, []string, error) {
	request, err := wire.SplitOutline(body, "instructions", "input", "content", "summary", "output")
	if err != nil {
		return "", nil, err
	}
	d := newDraft(request.Object, "instructions", "input", "tools", "tool_choice", "parallel_tool_calls", "max_output_tokens",
		"reasoning", "text", "store", "include", "prompt_cache_key", "metadata", "client_metadata")
	for _, name := range request.Has("previous_response_id", "conversation", "prompt") {
		d.refuse("field", name)
	}
	d.set("parallel_tool_calls", request.Get("parallel_tool_calls"))
	d.set("reasoning_effort", wire.Members(request.Get("reasoning")).Get("effort"))
	d.responsesFormat(wire.Members(request.Get("text")))
	b.tools = map[string]clientTool{}
	b.declare(d, "", request.Array("tools"))
	d.responsesChoice(request.Get("tool_choice"))
	d.say("system", d.parts(request, "instructions"))
	if wire.IsString(request.Get("input")) {
		d.say("user", d.parts(request, "input"))
	}
	for _, item := range request.List("input") {
		d.item(item)
	}
	return d.finish(request.Count("max_output_tokens"))
}

func (b *responsesBridge) Reply(resp *http.Response) {
	restream(resp, &responsesStream{tools: b.tools})
}

// freeText is the parameters of a function that stands for a custom tool.
const freeText = `{"type":"object","properties":{"input":{"type":"string","description":%s}},"required":["input"]}`

func (b *responsesBridge) declare(d *draft, namespace string, tools []string) {
	for _, raw := range tools {
		tool := wire.Members(raw)
		kind, parameters := tool.Text("type"), tool.Get("parameters")
		declared := clientTool{namespace: namespace, name: tool.Text("name"), custom: kind == "custom"}
		switch kind {
		case "namespace":
			b.declare(d, declared.name, tool.Array("tools"))
			continue
		case "custom":
			about := "The tool's whole input, as plain text."
			if format := tool.Object("format"); format.Text("definition") != "" {
				about += " It must match this " + format.Text("syntax") + " grammar:\n" + format.Text("definition")
			}
			parameters = fmt.Sprintf(freeText, wire.Marshal(about))
		case "function":
		default:
			d.drop("tool ", kind)
			continue
		}
		b.tools[declared.function()] = declared
		d.declare(declared.function(), tool.Get("description"), parameters)
	}
}

func (d *draft) responsesChoice(raw string) {
	choice := wire.Members(raw)
	switch kind := choice.Text("type"); {
	case raw == "":
	case wire.IsString(raw):
		d.choose(wire.Unquote(raw))
	case kind == "function" || kind == "custom":
		d.force(functionOf(choice))
	default:
		d.refuse("tool_choice", kind)
	}
}

func (d *draft) responsesFormat(text wire.Object) {
	d.dropFields("text.", text.Without("format"))
	format := text.Object("format")
	switch kind := format.Text("type"); kind {
	case "", "text":
	case "json_object":
		d.set("response_format", format.String())
	case "json_schema":
		d.demandSchema(format)
	default:
		d.refuse("text.format", kind)
	}
}

// item adds an item of the input. Those of one reply make one message.
func (d *draft) item(item wire.Outline) {
	switch kind := cmp.Or(item.Text("type"), "message"); kind {
	case "message":
		d.message(item.Text("role"), d.parts(item, "content"))
	case "reasoning":
		thought := d.parts(item, "content")
		if thought == nil {
			thought = d.parts(item, "summary")
		}
		if thought != nil {
			reply := d.reply()
			reply.reasoning = append(reply.reasoning, thought...)
		}
	case "function_call":
		d.call(item.Get("call_id"), functionOf(item.Object), item.Get("arguments"))
	case "custom_tool_call":
		d.call(item.Get("call_id"), functionOf(item.Object), wire.Marshal(`{"input":`+wire.Marshal(item.Text("input"))+"}"))
	case "function_call_output", "custom_tool_call_output":
		d.answer(item.Get("call_id"), d.parts(item, "output"))
	default:
		// What another server did for itself is told by the reply that followed.
		if kind == "mcp_list_tools" || strings.HasSuffix(kind, "_call") && item.Get("call_id") == "" {
			d.drop("item ", kind)
		} else {
			d.refuse("item", kind)
		}
	}
}

func (d *draft) message(role string, c content) {
	switch role {
	case "assistant":
		reply := d.reply()
		reply.content = append(reply.content, c...)
	case "system", "developer":
		d.say("system", c)
	case "user":
		d.say(role, c)
	default:
		d.refuse("role", role)
	}
}

// parts returns what a member says, be it a string or a list of content parts.
func (d *draft) parts(of wire.Outline, member string) (c content) {
	if raw := of.Get(member); wire.IsString(raw) {
		return c.withText(raw)
	}
	for _, part := range of.List(member) {
		switch kind := part.Text("type"); {
		case part.Get("text") != "" || kind == "refusal":
			c = c.withText(cmp.Or(part.Get("text"), part.Get("refusal")))
		case kind == "input_image" && part.Get("image_url") != "":
			c = c.withImage(part.Get("image_url"))
		case kind == "input_file" && part.Get("file_data") != "":
			c = c.withFile(part.Get("filename"), part.Get("file_data"))
		case kind == "input_audio":
			c = append(c, part.String())
		default:
			d.refuse("content part", kind)
		}
	}
	return c
}
