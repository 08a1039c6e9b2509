package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// Add appends a message to the system text while that leads, and otherwise to
// the messages.
func (r *Request) Add(m *conversation.Message) {
	if m.Role == conversation.System && len(r.Messages) == 0 {
		r.System = append(r.System, m)
	} else {
		r.Messages = append(r.Messages, m)
	}
}

// Blank returns a request that has only a model and an empty list of messages.
func Blank(model, list string) *Request {
	return &Request{Fields: Object{{"model", Marshal(model)}, {list, "[]"}}, Model: model, Tools: &ToolList{}}
}

func readTools(raw string) (*ToolList, error) {
	list := &ToolList{Raw: raw}
	if raw == "" {
		return list, nil
	}
	tools, err := SplitArray(raw)
	if err != nil || Check(raw) != nil || slices.ContainsFunc(tools, func(t string) bool { return t[0] != '{' }) {
		return nil, errors.New(`"tools" must be an array of objects`)
	}
	if list.Names = toolNames(tools); len(tools) > 0 {
		list.Tokens = tokens.Estimate(Compact(raw))
	}
	return list, nil
}

// NewToolList returns a list of raw tools, which must be valid JSON.
func NewToolList(tools []string) *ToolList {
	if len(tools) == 0 {
		return &ToolList{}
	}
	raw := Array(tools...)
	return &ToolList{Raw: raw, Names: toolNames(tools), Tokens: tokens.Estimate(Compact(raw))}
}

// ToolName returns the name of a tool or a namespace. That of a built-in tool is its type.
func ToolName(tool Object) string {
	return cmp.Or(tool.Text("name"), tool.Object("function").Text("name"), tool.Object("custom").Text("name"), tool.Text("type"))
}

// toolNames names a namespace by its members.
func toolNames(tools []string) []string {
	var names []string
	for _, raw := range tools {
		tool := Members(raw)
		if members := tool.Array("tools"); len(members) > 0 {
			names = append(names, toolNames(members)...)
			continue
		}
		names = append(names, ToolName(tool))
	}
	return names
}

// WithTools applies what out says of tools to r's fields. Format spells a tool
// from its name, description and schema; none is the choice that forbids calls.
func WithTools(fields Object, r *Request, out Outgoing, format, none string) Object {
	theirs := cmp.Or(out.ClientTools, r.Tools)
	replaced := theirs.Raw != r.Tools.Raw
	if len(theirs.Names)+len(out.Tools) == 0 {
		if out.Summary || replaced { // vLLM refuses an empty list
			return fields.Without("tools", "tool_choice", "parallel_tool_calls")
		}
		return fields
	}
	if len(out.Tools) > 0 || replaced {
		var tools []string
		if len(theirs.Names) > 0 {
			tools = append(tools, theirs.Raw[1:len(theirs.Raw)-1])
		}
		for _, t := range out.Tools {
			tools = append(tools, fmt.Sprintf(format, Marshal(t.Name), Marshal(t.Description), t.Parameters))
		}
		fields = fields.With("tools", Array(tools...))
	}
	if out.NoCalls {
		fields = fields.With("tool_choice", none)
	}
	return fields
}

// WithoutTemplateThinking turns thinking off in the chat template, if the
// server is known to take arguments for it.
func WithoutTemplateThinking(fields Object, selfHosted bool) Object {
	const name = "chat_template_kwargs"
	if !selfHosted && fields.Get(name) == "" {
		return fields
	}
	return fields.With(name, fields.Object(name).With("enable_thinking", "false").String())
}

// Arguments reads a call's arguments, which are a string or plain JSON.
func Arguments(raw string) string {
	if IsString(raw) {
		return Unquote(raw)
	}
	return Compact(raw)
}

// Bearer authorizes a call as OpenAI's APIs expect. The key may be empty.
func Bearer(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}
