package messages

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// controls are the fields that diagnostics name.
var controls = []string{
	"tools", "tool_choice", "temperature", "top_p", "top_k", "stop_sequences",
	"thinking", "output_config", "chat_template_kwargs",
}

// Controls implements wire.Dialect.
func (Dialect) Controls(r *wire.Request) (present, dropped []string) {
	return r.Fields.Has(controls...), constraints(r.Fields)
}

// constraints names the fields that keep a model from answering in free text.
func constraints(fields wire.Object) []string {
	names := fields.Has("output_format")
	if choice := fields.Object("tool_choice").Text("type"); choice == "any" || choice == "tool" {
		names = append(names, "tool_choice")
	}
	if fields.Object("output_config").Get("format") != "" {
		names = append(names, "output_config.format")
	}
	return names
}

func unconstrained(fields wire.Object) wire.Object {
	if config := fields.Object("output_config"); config.Get("format") != "" {
		fields = fields.With("output_config", config.Without("format").String())
	}
	return fields.Without(constraints(fields)...)
}

func asksForThinking(fields wire.Object) bool {
	mode := fields.Object("thinking").Text("type")
	return mode == "enabled" || mode == "adaptive"
}

func withoutThinking(fields wire.Object, out wire.Outgoing) wire.Object {
	switch {
	case out.ThinkingSwitch != "":
		fields = disableThinking(fields).Without("output_config")
	case fields.Object("thinking").Text("type") == "adaptive" && !out.SelfHosted:
		// Several of the models that think adaptively cannot be stopped.
		fields = withLowEffort(fields)
	case asksForThinking(fields):
		fields = disableThinking(fields)
	}
	return wire.WithoutTemplateThinking(fields, out.SelfHosted)
}

func withLowEffort(fields wire.Object) wire.Object {
	if fields.Object("thinking").Text("type") != "adaptive" {
		return fields
	}
	return fields.With("output_config", fields.Object("output_config").With("effort", `"low"`).String())
}

func disableThinking(fields wire.Object) wire.Object {
	// The edit that clears thinking is refused unless thinking is on.
	if management := fields.Object("context_management"); management != nil {
		edits := slices.DeleteFunc(management.Array("edits"), func(edit string) bool {
			return strings.HasPrefix(wire.Members(edit).Text("type"), "clear_thinking")
		})
		fields = fields.With("context_management", management.With("edits", wire.Array(edits...)).String())
	}
	return fields.With("thinking", `{"type":"disabled"}`)
}

// leastBudget is the smallest budget_tokens that the API takes.
const leastBudget = 1024

// withCap sets max_tokens, which must exceed the thinking budget. Changing the
// budget loses the cache, so it stays if the window has room for it, and
// otherwise falls to a power of two, where it can stay for many requests.
func withCap(fields wire.Object, out wire.Outgoing) wire.Object {
	thinking, clientCap := fields.Object("thinking"), fields.Count("max_tokens")
	budget, limit := thinking.Count("budget_tokens"), out.OutputCap
	// With interleaved thinking the client's own budget may exceed its cap.
	if thinking.Text("type") == "enabled" && limit <= budget && budget < clientCap {
		room := min(max(limit, out.Headroom), clientCap)
		switch {
		case room <= leastBudget:
			return disableThinking(fields).With("max_tokens", strconv.Itoa(limit))
		case room <= budget:
			budget = max(leastBudget, 1<<(bits.Len(uint(room))-2))
			fields = fields.With("thinking", thinking.With("budget_tokens", strconv.Itoa(budget)).String())
		}
		if limit <= budget {
			limit = min(budget+limit, room)
		}
	}
	return fields.With("max_tokens", strconv.Itoa(limit))
}
