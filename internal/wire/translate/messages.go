package translate

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// A messagesBridge carries a Messages request to the hub.
type messagesBridge struct {
	// onward is set if another bridge follows, which can read "thinking". Strict Chat servers refuse it.
	onward bool
}

func (b messagesBridge) Request(body string) (string, []string, error) {
	request, err := wire.SplitOutline(body, "system", "messages", "content")
	if err != nil {
		return "", nil, err
	}
	d := newDraft(request.Object, "system", "messages", "tools", "tool_choice", "max_tokens", "stop_sequences",
		"output_config", "output_format", "metadata", "cache_control", "mcp_servers", "container", "thinking")
	if b.onward {
		d.set("thinking", request.Get("thinking"))
	} else {
		d.dropFields("", request.Only("thinking"))
	}
	if len(request.Array("mcp_servers")) > 0 {
		d.refuse("field", "mcp_servers")
	}
	if request.Get("container") != "" {
		d.refuse("field", "container")
	}
	d.set("stop", request.Get("stop_sequences"))
	config := wire.Members(request.Get("output_config"))
	d.dropFields("output_config.", config.Without("format"))
	if format := cmp.Or(config.Get("format"), request.Get("output_format")); format != "" {
		d.demandSchema(wire.Members(format))
	}
	d.messagesTools(request.Object)
	d.say("system", withoutBillingLine(d.blocks(request, "system")))
	for _, m := range request.List("messages") {
		d.entry(m)
	}
	return d.finish(request.Count("max_tokens"))
}

func (messagesBridge) Reply(resp *http.Response) { restream(resp, new(messagesStream)) }

// withoutBillingLine removes what Claude Code tells Anthropic's accounts. It
// varies between requests, which would cost the whole cache.
func withoutBillingLine(system content) content {
	if len(system) > 0 && strings.HasPrefix(system[0], `"x-anthropic-billing-header:`) && !strings.Contains(system[0], `\n`) {
		return system[1:]
	}
	return system
}

func (d *draft) messagesTools(request wire.Object) {
	for _, raw := range request.Array("tools") {
		tool := wire.Members(raw)
		if kind := tool.Text("type"); kind != "" && kind != "custom" {
			d.drop("tool ", kind)
			continue
		}
		d.declare(tool.Text("name"), tool.Get("description"), tool.Get("input_schema"))
	}
	choice := request.Object("tool_choice")
	switch mode := choice.Text("type"); mode {
	case "auto", "none":
		d.choose(mode)
	case "any":
		d.choose("required")
	case "tool":
		d.force(choice.Text("name"))
	}
	if choice.Get("disable_parallel_tool_use") == "true" {
		d.set("parallel_tool_calls", "false")
	}
}

// entry adds one of the request's messages, which may make several.
func (d *draft) entry(m wire.Outline) {
	switch role := m.Text("role"); role {
	case "assistant":
		said := d.blocks(m, "content")
		reply := d.reply()
		reply.content = append(reply.content, said...)
	case "user", "system":
		d.say(role, d.blocks(m, "content"))
	default:
		d.refuse("role", role)
	}
}

// blocks returns what a member says, be it a string or a list of blocks.
// Reasoning, calls and results go straight into the draft.
func (d *draft) blocks(of wire.Outline, member string) (c content) {
	if raw := of.Get(member); wire.IsString(raw) {
		return c.withText(raw)
	}
	for _, block := range of.List(member) {
		switch kind := block.Text("type"); kind {
		case "text":
			c = c.withText(block.Get("text"))
		case "image", "document":
			c = append(c, d.attachment(kind, block.Object)...)
		case "thinking":
			reply := d.reply()
			reply.reasoning = reply.reasoning.withText(block.Get("thinking"))
		case "tool_use":
			d.call(block.Get("id"), block.Text("name"), wire.Marshal(wire.Compact(cmp.Or(block.Get("input"), "{}"))))
		case "tool_result":
			d.answer(block.Get("tool_use_id"), d.blocks(block, "content"))
		case "tool_reference": // every tool is declared already
			c = c.withText(block.Get("tool_name"))
		case "search_result":
			c = append(c.withText(block.Get("title")).withText(block.Get("source")), d.blocks(block, "content")...)
		default:
			// What another server did for itself is told by the reply that followed.
			if kind == "redacted_thinking" || strings.HasSuffix(kind, "_tool_use") || strings.HasSuffix(kind, "_tool_result") {
				d.drop("block ", kind)
			} else {
				d.refuse("block", kind)
			}
		}
	}
	return c
}

func (d *draft) attachment(kind string, block wire.Object) (c content) {
	source, _ := wire.SplitOutline(block.Get("source"), "content") // a bad one has no type
	switch form := source.Text("type"); {
	case form == "text":
		return c.withText(block.Get("title")).withText(source.Get("data"))
	case form == "content":
		return d.blocks(source, "content")
	case form == "url" && kind == "image" && wire.IsString(source.Get("url")):
		return c.withImage(source.Get("url"))
	case form == "base64" && wire.IsString(source.Get("data")):
		url := wire.Concat(wire.Marshal("data:"+source.Text("media_type")+";base64,"), source.Get("data"))
		if kind == "image" {
			return c.withImage(url)
		}
		return c.withFile(block.Get("title"), url)
	default:
		d.refuse(kind+" source", form)
		return nil
	}
}
