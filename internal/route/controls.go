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
		switch refusal := AsRefusal(err); {
		case refusal == nil:
			return round, err
		case !out.NewCapField && out.OutputCap > 0 && refusal.Status == http.StatusBadRequest && wantsNewCapField.Match(refusal.Body):
			out.NewCapField = true
			newCap.add(model)
		case out.NoThinking && refusal.Status != http.StatusTooManyRequests && aboutThinking.Match(refusal.Body):
			out.NoThinking, out.LowEffort = false, true
		default:
			return round, err
		}
	}
}
