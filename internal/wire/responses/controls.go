package responses

import (
	"slices"

	"github.com/handoff/handoff/internal/wire"
)

// controls are the fields that diagnostics name.
var controls = []string{"tools", "tool_choice", "temperature", "top_p", "top_k", "reasoning", "text", "chat_template_kwargs"}

// Controls implements wire.Dialect.
func (Dialect) Controls(r *wire.Request) (present, dropped []string) {
	return r.Fields.Has(controls...), constraints(r.Fields)
}

// constraints names the fields that keep a model from answering in free text.
func constraints(fields wire.Object) []string {
	var names []string
	choice := fields.Get("tool_choice")
	if choice != "" && choice != `"auto"` && choice != `"none"` && fields.Object("tool_choice").Text("mode") != "auto" {
		names = append(names, "tool_choice")
	}
	if formatted(fields) {
		names = append(names, "text.format")
	}
	return names
}

func formatted(fields wire.Object) bool {
	format := fields.Object("text").Object("format")
	return format != nil && format.Text("type") != "text"
}

func unconstrained(fields wire.Object) wire.Object {
	if formatted(fields) {
		fields = fields.With("text", fields.Object("text").Without("format").String())
	}
	return fields.Without(constraints(fields)...)
}

func asksForThinking(fields wire.Object) bool {
	reasoning := fields.Object("reasoning")
	return reasoning != nil && reasoning.Text("effort") != "none"
}

func withoutThinking(fields wire.Object, out wire.Outgoing) wire.Object {
	if out.ThinkingSwitch != "" || out.SelfHosted && asksForThinking(fields) {
		fields = withEffort(fields, `"none"`)
	} else {
		fields = withLowEffort(fields) // not every hosted model takes "none"
	}
	return wire.WithoutTemplateThinking(fields, out.SelfHosted)
}

func withLowEffort(fields wire.Object) wire.Object {
	if !asksForThinking(fields) {
		return fields
	}
	return withEffort(fields, `"low"`)
}

func withEffort(fields wire.Object, effort string) wire.Object {
	return fields.With("reasoning", fields.Object("reasoning").With("effort", effort).String())
}

// withReplayableReasoning asks a server that stores nothing for its reasoning,
// without which a hidden round could not be sent back to it.
func withReplayableReasoning(fields wire.Object) wire.Object {
	const encrypted = `"reasoning.encrypted_content"`
	include := fields.Array("include")
	if fields.Get("store") != "false" || slices.Contains(include, encrypted) {
		return fields
	}
	return fields.With("include", wire.Array(append(include, encrypted)...))
}
