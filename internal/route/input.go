package route

import (
	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// Input describes to the engine a request that is to go to own. The caller adds
// the window and what it has learnt of the model.
func (t Table) Input(p compact.Policy, own Target, snapshot conversation.Snapshot) (compact.Input, error) {
	in := compact.Input{
		Snapshot: snapshot, Policy: p,
		OutputCap: own.Request.OutputCap, Thinking: own.Request.Thinking,
		System: own.Request.SystemTokens(), Tools: own.Request.Tools.Tokens,
		Readable: len(own.Tools) > 0, Respell: own.Dialect.Respell,
	}
	for _, tool := range own.Tools {
		in.Tools += tool.Tokens
	}
	model, err := t.Summariser(p, own)
	if model != nil {
		in.Model, in.Exclusive = model, own.Server != nil && model.Server == own.Server && own.Server.Local()
	}
	return in, err
}
