package sidecar

import (
	"context"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/wire"
)

type lookupParams struct {
	Tool      string         `json:"tool"`
	Arguments jsontext.Value `json:"arguments"`
}

type lookupResult struct {
	Text   string `json:"text"`
	Failed bool   `json:"failed"`
}

// lookUp answers a call of a history tool. The caller sees the sessions that
// share its folder, whatever the arguments say.
func (sc *sidecar) lookUp(ctx context.Context, s *mirror, p lookupParams) (result lookupResult, err error) {
	if err := sc.save(ctx, s, nil); err != nil {
		return result, err
	}
	arguments := string(p.Arguments)
	fields, _ := wire.SplitObject(arguments)
	if p.Tool == lookup.SessionSearch || p.Tool == lookup.SessionTrace || fields.Text("session_id") != "" {
		// The bundle feeds us the folder's stored sessions, which may predate it.
		if err := sc.bundle.call(ctx, "backfill", sessionParams{s.ID()}, new(none)); err != nil {
			sc.log.Warn("cannot read DSH's stored sessions", "error", err)
		}
		if err := sc.adopt(ctx, s); err != nil {
			return result, err
		}
	}
	caller := history.Caller{Session: s.ID(), Workspace: s.workspace, Tokens: s.prompt.Allowance(1)}
	for _, e := range slices.Backward(s.log.Transcript()) {
		if e.Role == conversation.Assistant { // its lookups share one allowance
			others := func(c conversation.Call) bool { return !lookup.Is(c.Name) }
			caller.Before = e.Seq
			caller.Tokens = s.prompt.Allowance(len(slices.DeleteFunc(slices.Clone(e.Calls), others)))
			break
		}
	}
	result.Text, result.Failed = sc.history.Run(ctx, caller, p.Tool, arguments)
	return result, nil
}
