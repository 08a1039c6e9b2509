package compact

import (
	"log/slog"
	"time"

	"github.com/handoff/handoff/internal/document"
)

// Whether a summary request extends the conversation's last request.
const (
	Aligned       = "aligned"
	LostControls  = "lost-controls"
	Flattened     = "flattened"
	SeparateRoute = "separate-route"
)

// An Attempt is the record of one summary call. It holds no conversation text.
type Attempt struct {
	Provider       string        `json:"provider"`
	Model          string        `json:"model"`
	Number         int           `json:"attempt"`
	CacheAlignment string        `json:"cacheAlignment"`
	Controls       []string      `json:"controls,omitempty"`
	Dropped        []string      `json:"droppedControls,omitempty"`
	PromptTokens   int           `json:"promptTokens"`
	CacheRead      int           `json:"cacheReadTokens"`
	OutputTokens   int           `json:"outputTokens"`
	Ungrounded     int           `json:"ungrounded"`
	Took           time.Duration `json:"-"`
	Code           string        `json:"error,omitempty"`
}

// Judge validates and grounds what a call came to, and records the outcome.
func (a *Attempt) Judge(reply Reply, err error, witness *document.Witness) (summary document.Summary, _ error) {
	switch {
	case err != nil:
	case reply.Capped:
		err = ErrCapStop
	case len(reply.Calls) > 0:
		err = document.ErrToolCall
	case reply.Images > 0:
		err = ErrImage
	default:
		summary, err = document.Parse(reply.Text)
		summary, a.Ungrounded = witness.Ground(summary)
	}
	a.Controls, a.Dropped, a.Code = reply.Controls, reply.Dropped, Code(err)
	a.PromptTokens, a.CacheRead, a.OutputTokens = reply.Usage.Prompt, reply.Usage.Cached, reply.Usage.Output
	return summary, err
}

// LogValue implements slog.LogValuer.
func (a Attempt) LogValue() slog.Value {
	attrs := []slog.Attr{
		slog.String("route", a.Provider+"/"+a.Model),
		slog.Int("attempt", a.Number),
		slog.String("cacheAlignment", a.CacheAlignment),
		slog.Any("controls", a.Controls),
		slog.Int("promptTokens", a.PromptTokens),
		slog.Int("cacheReadTokens", a.CacheRead),
		slog.Int("outputTokens", a.OutputTokens),
		slog.Int("ungrounded", a.Ungrounded),
		slog.Duration("took", a.Took.Round(time.Millisecond)),
	}
	if len(a.Dropped) > 0 {
		attrs = append(attrs, slog.Any("droppedControls", a.Dropped))
	}
	if a.Code != "" {
		attrs = append(attrs, slog.String("error", a.Code))
	}
	return slog.GroupValue(attrs...)
}
