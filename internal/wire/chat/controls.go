package chat

import "github.com/handoff/handoff/internal/wire"

// controls are the fields that diagnostics name.
var controls = []string{
	"tools", "tool_choice", "temperature", "top_p", "top_k", "min_p", "seed", "stop",
	"reasoning_effort", "reasoning", "thinking", "enable_thinking", "chat_template_kwargs",
}

// Controls implements wire.Dialect.
func (Dialect) Controls(r *wire.Request) (present, dropped []string) {
	return r.Fields.Has(controls...), constraints(r.Fields)
}

// constraints names the fields that keep a model from answering in free text.
func constraints(fields wire.Object) []string {
	var names []string
	for _, m := range fields {
		var binds bool
		switch m.Name {
		case "tool_choice", "function_call":
			binds = m.Value != `"auto"` && m.Value != `"none"`
		case "response_format":
			binds = fields.Object(m.Name).Text("type") != "text"
		case "n":
			binds = m.Value != "1"
		case "grammar", "json_schema", "structured_outputs", "regex", "ebnf", "prediction", "audio",
			"guided_json", "guided_regex", "guided_choice", "guided_grammar":
			binds = true
		}
		if binds && m.Value != "null" {
			names = append(names, m.Name)
		}
	}
	return names
}

func asksForThinking(fields wire.Object) bool {
	effort, reasoning := fields.Text("reasoning_effort"), fields.Object("reasoning")
	return effort != "" && effort != "none" ||
		reasoning != nil && reasoning.Get("enabled") != "false" && reasoning.Text("effort") != "none" ||
		fields.Object("thinking").Text("type") == "enabled" ||
		fields.Get("enable_thinking") == "true" ||
		fields.Object("chat_template_kwargs").Get("enable_thinking") == "true"
}

// withoutThinking turns off each switch that the client used. Hosted servers
// refuse fields that they do not know, so they get only one that they are known to need.
func withoutThinking(fields wire.Object, out wire.Outgoing) wire.Object {
	if out.ThinkingSwitch != "" { // another switch could overrule it
		fields = fields.Without("reasoning_effort", "reasoning")
	}
	lowest := `"low"` // not every hosted model takes "none"
	if out.SelfHosted {
		lowest = `"none"`
	}
	for _, off := range []wire.Member{
		{Name: "reasoning_effort", Value: lowest},
		{Name: "reasoning", Value: `{"enabled":false}`},
		{Name: "thinking", Value: `{"type":"disabled"}`},
		{Name: "enable_thinking", Value: "false"},
	} {
		if fields.Get(off.Name) != "" || off.Name == out.ThinkingSwitch {
			fields = fields.With(off.Name, off.Value)
		}
	}
	return wire.WithoutTemplateThinking(fields, out.SelfHosted)
}

func withLowEffort(fields wire.Object) wire.Object {
	if fields.Get("reasoning_effort") != "" {
		fields = fields.With("reasoning_effort", `"low"`)
	}
	if fields.Get("reasoning") != "" {
		fields = fields.With("reasoning", `{"effort":"low"}`)
	}
	return fields
}
