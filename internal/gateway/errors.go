package gateway

import (
	"errors"
	"io"
	"net/http"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
)

// A problem is an error of the gateway's own, as a client is told it. Its
// message holds no conversation text.
type problem struct {
	status        int
	code, message string
}

func (p *problem) Error() string { return p.message }

var errNoReply = errors.New("it sent status 200, but no reply")

func upstreamProblem(err error) *problem {
	if errors.Is(err, upstream.ErrIdle) {
		return &problem{http.StatusGatewayTimeout, "upstream_timeout", err.Error()}
	}
	if errors.Is(err, wire.ErrReplyTooLarge) {
		return &problem{http.StatusBadGateway, "upstream_failed", err.Error()}
	}
	return &problem{http.StatusBadGateway, "upstream_failed", "the model server did not answer: " + err.Error()}
}

// problemOf classifies an error. What is nobody else's fault is the store's.
func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if _, ok := errors.AsType[*compact.TooLargeError](err); ok {
		return &problem{http.StatusBadRequest, "window_too_small", err.Error()}
	}
	if _, ok := errors.AsType[*compact.SummaryError](err); ok {
		return &problem{http.StatusBadGateway, "summary_failed", err.Error()}
	}
	return &problem{http.StatusInternalServerError, "store_failed", "the conversation could not be stored: " + err.Error()}
}

func (p *problem) body(d wire.Dialect) string {
	return d.ErrorBody(p.status, p.code, "handoff: "+p.message)
}

func writeError(w http.ResponseWriter, d wire.Dialect, err error) {
	p := problemOf(err)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(p.status)
	_, _ = io.WriteString(w, p.body(d))
}
