package compact

import (
	"cmp"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/tokens"
)

// Input is a session as it stands, and the request that is to be made on it.
type Input struct {
	conversation.Snapshot
	conversation.Directives
	// Predecessors are the sessions, oldest first, whose relays led to this one
	// but whose logs it does not share.
	Predecessors []document.Predecessor
	Policy       Policy
	// Window and OutputCap are in the model's tokens. OutputCap may be 0.
	Window, OutputCap int
	// System and Tools are the estimated sizes of what precedes the messages.
	System, Tools int
	Meter         tokens.Meter
	Thinking      bool
	// Readable is set if the model is offered the history tools.
	Readable bool
	// Shell is set if the agent's shell, if it has one, can search the history.
	Shell bool
	// Manual asks for a handoff now, due or not, and Focus says what its summary must keep.
	Manual bool
	Focus  string
	// Exclusive is set if a turn cannot run beside a summary. The turn then
	// waits for one that has begun.
	Exclusive bool
	// Model writes summaries. If nil, every handoff is mechanical.
	Model Model
	// FullDescription, if not nil, returns what the model was not told of a tool, or "".
	FullDescription func(tool string) string
	// Respell gives an excerpt its wire form. If nil, it has none.
	Respell func(original *conversation.Message, short conversation.Content) *conversation.Message
}

// Budget returns the numbers in force.
func (in Input) Budget() Budget {
	fixed := in.Meter.Tokens(in.System + in.Tools + in.Fixed())
	return NewBudget(in.Policy, Limits{Window: in.Window, Fixed: fixed, OutputCap: in.OutputCap, Thinking: in.Thinking})
}

// Estimate returns the size of the whole request, before the meter's correction.
func (in Input) Estimate() int {
	size := in.System + in.Tools + in.Fixed() + in.Size(in.Surface.Paired()...)
	if note := in.Note(); note != nil {
		size += note.Tokens
	}
	return size
}

// A Plan is what a host must do before it sends a request.
type Plan struct {
	// Edits are handoffs and excerpts, not yet numbered. The host appends all
	// of them or none, and none if its log has moved past Revision.
	Edits    []*conversation.Event
	Revision conversation.Seq
	Budget   Budget
	// Before and After are the request's size in the model's tokens.
	Before, After int
	// OutputCap is the most that the window leaves for the reply.
	OutputCap int
	// Waited is how long the request was held for a summary.
	Waited time.Duration
	// Failure is why a summary that was wanted could not be had, if it could not.
	Failure error
}

// Handoff returns the plan's last handoff, or nil.
func (p Plan) Handoff() *conversation.Event { return conversation.Surface(p.Edits).Handoff() }

// A TooLargeError means that no handoff can make a request fit.
type TooLargeError struct {
	Window, System, Tools, Least int
	// Costliest lists the largest tools, and Remedy is a sentence on how to give
	// the server a larger window. Whoever knows them fills them in.
	Costliest, Remedy string
}

func (e *TooLargeError) Error() string {
	text := fmt.Sprintf("the request cannot be made to fit the model's window of %d tokens: system text and instructions take about %d, "+
		"tools %d, and the conversation and a reply need at least %d more. %s Or give the agent shorter instructions",
		e.Window, e.System, e.Tools, e.Least, cmp.Or(e.Remedy, "Load the model with a larger window."))
	if e.Costliest != "" {
		text += ", or name tools that it can do without in tools.drop (the costliest: " + e.Costliest + ")"
	}
	return text
}

// A SummaryError means that a request does not fit, that no summary could be
// had, and that the policy allows no fallback.
type SummaryError struct{ Code string }

func (e *SummaryError) Error() string {
	return "the conversation no longer fits, the model wrote no valid summary (" + e.Code + "), and compaction.fallback is off"
}
