package compact

import (
	"context"
	"errors"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
)

// A Model is a host's way to ask for a summary. It may be used after the
// request that supplied it has ended.
type Model interface {
	// Route describes where calls go.
	Route(ctx context.Context) Route
	// Complete makes one call. It returns an error that wraps ErrOverflow if
	// the prompt was too long, and a *TransientError if trying again may help.
	Complete(ctx context.Context, call Call) (Reply, error)
}

// A Route is a provider and one of its models.
type Route struct {
	Provider, Model string
	// Separate is set if this is not the conversation's own route. Such a model
	// gets a flattened transcript, and none of the conversation's controls.
	Separate bool
	// Window is a separate model's window, or 0 to assume the conversation's.
	Window int
}

// A Call asks for a summary.
type Call struct {
	// Replay, if not nil, is sent under the conversation's system text, tools
	// and controls, so that the server finds it in its cache. If nil, the
	// instruction is the whole request.
	Replay *conversation.Snapshot
	// Instruction ends the request. Unless the replay ends with the model's own
	// message, it belongs at the end of the last message: a new user turn after
	// a tool result is refused by some templates, and rewrites the loop in others.
	Instruction string
	MaxTokens   int
	// Headroom, if not 0, is the most that the window leaves for the output.
	Headroom int
	// NoThinking asks the host to turn reasoning off, if it knows how.
	NoThinking bool
	// Demand tells whether a request is waiting for this summary.
	Demand *Demand
}

// A Reply is a model's answer to a Call.
type Reply struct {
	conversation.Content
	// Capped is set if the model stopped at the output limit.
	Capped bool
	Usage  Usage
	// Controls names the request's controls, and Dropped those that the host
	// had to remove at the cost of cache alignment. Both are for diagnostics.
	Controls, Dropped []string
}

// Usage is a server's count for one call. Prompt includes Cached.
type Usage struct{ Prompt, Cached, Output int }

// ErrOverflow means that the server found a prompt too long.
var ErrOverflow = errors.New("the prompt exceeds the model's window")

// A TransientError is a failure of transport or capacity.
type TransientError struct {
	Err error
	// Wait is how long the server asked us to stay away, or 0.
	Wait time.Duration
}

func (e *TransientError) Error() string { return e.Err.Error() }
func (e *TransientError) Unwrap() error { return e.Err }

// Faults of a summary that the document's parser cannot see.
const (
	ErrEmptyInput document.Fault = "empty-input"
	ErrCapStop    document.Fault = "cap-stop"
	ErrImage      document.Fault = "image"
	ErrStream     document.Fault = "stream-error"
	ErrNotSmaller document.Fault = "not-smaller"
	ErrTimeout    document.Fault = "timeout"
)

// Code returns the content-free error code for a failed summary.
func Code(err error) string {
	var fault document.Fault
	var transient *TransientError
	switch {
	case err == nil:
		return ""
	case errors.As(err, &fault):
		return string(fault)
	case errors.Is(err, context.Canceled):
		return "aborted"
	case errors.Is(err, context.DeadlineExceeded):
		return string(ErrTimeout)
	case errors.Is(err, ErrOverflow):
		return "overflow"
	case errors.As(err, &transient):
		return "transport"
	default:
		return "refused"
	}
}
