package route

import (
	"context"
	"net/http"
	"regexp"

	"github.com/handoff/handoff/internal/wire"
)

// A model's name does not tell which controls it takes, but its refusals do.
var (
	wantsNewCapField = regexp.MustCompile(`(?i)(unsupported|not supported).*max_completion_tokens`)
	aboutThinking    = regexp.MustCompile(`(?i)reasoning|think|effort`)
)

// ask posts a request, and again if the model refuses a control that has another form.
func (t Target) ask(ctx context.Context, out wire.Outgoing, read RoundReader) (wire.Round, error) {
	newCap, model := &t.Upstream.newCap, t.Request.Model
	out.NewCapField, out.ThinkingSwitch = newCap.has(model), t.Upstream.ThinkingSwitch()
	for {
		round, err := t.post(ctx, out, read)
		if err == nil && out.NewCapField { // a refusal may name the field because that is the one refused
			newCap.add(model)
		}
		switch refusal := AsRefusal(err); {
		case refusal == nil:
			return round, err
		case !out.NewCapField && t.namesCap(out) && refusal.Status == http.StatusBadRequest && wantsNewCapField.Match(refusal.Body):
			out.NewCapField = true
		case out.NoThinking && refusal.Status != http.StatusTooManyRequests && aboutThinking.Match(refusal.Body):
			out.NoThinking, out.LowEffort = false, true
		default:
			return round, err
		}
	}
}

// namesCap reports whether the name of the output cap's field is ours to choose.
func (t Target) namesCap(out wire.Outgoing) bool {
	return out.OutputCap > 0 || t.Dialect.Name() != hub.Name()
}

// withHubControls sets, in a translated body, the controls that only Chat
// Completions can spell.
func (t Target) withHubControls(body string, out wire.Outgoing) string {
	if !out.NewCapField && !out.NoThinking {
		return body
	}
	fields := wire.Members(body)
	controls := wire.Outgoing{
		OutputCap: fields.Count("max_tokens"), NewCapField: out.NewCapField,
		NoThinking: out.NoThinking, ThinkingSwitch: out.ThinkingSwitch, SelfHosted: t.Upstream.SelfHosted(),
	}
	request := &wire.Request{Fields: fields.Without("messages"), Tools: &wire.ToolList{Raw: fields.Get("tools")}}
	return wire.Members(hub.Encode(request, controls).String()).With("messages", fields.Get("messages")).String()
}
