//go:build unix

package main

import (
	"context"
	"encoding/json"
	"io"

	"github.com/sourcegraph/jsonrpc2"
)

const dshSession = "dsh-garden"

// dshLog is a question, a tool call and its result, then a checkpoint over them.
const dshLog = `[
{"type":"user/message","seq":0,"data":{"id":"m0","role":"user","source":{"kind":"user"},"content":[{"type":"text","text":"Prune the quince."}]}},
{"type":"assistant/message","seq":2,"data":{"message":{"id":"m2","role":"assistant","content":[{"type":"tool-call","id":"c1","name":"read","arguments":"{}"}]}}},
{"type":"tool/result","seq":4,"data":{"message":{"id":"m4","role":"user","source":{"kind":"tool","callId":"c1"},
  "content":[{"type":"tool-result","toolCallId":"c1","content":[{"type":"text","text":"The secateurs are blunt."}]}]}}},
{"type":"user/message","seq":7,"surfaceOp":{"op":"replace","start":0,"end":4},
  "data":{"id":"m7","role":"user","source":{"kind":"plugin","plugin":"compact"},"content":[{"type":"text","text":"# Context Handoff\nThe quince waits."}]}}]`

// sidecar starts `handoff sidecar`, and connects to it as the bundle would.
func (s *stage) sidecar() (conn *jsonrpc2.Conn, hangUp func()) {
	cmd := s.command("sidecar")
	in, err := cmd.StdinPipe()
	s.check(err)
	out, err := cmd.StdoutPipe()
	s.check(err)
	s.check(cmd.Start())
	stream := struct {
		io.Reader
		io.WriteCloser
	}{out, in}
	ignore := func(context.Context, *jsonrpc2.Conn, *jsonrpc2.Request) (any, error) { return struct{}{}, nil }
	conn = jsonrpc2.NewConn(s.Context(), jsonrpc2.NewPlainObjectStream(stream), jsonrpc2.HandlerWithError(ignore))
	return conn, func() {
		s.check(conn.Close())
		s.check(cmd.Wait())
	}
}

// openInDSH opens the session in a sidecar, as the bundle would, and feeds it
// records. It returns the id of the newest message that was stored before.
func (s *stage) openInDSH(records string) string {
	conn, hangUp := s.sidecar()
	defer hangUp()
	var opened struct{ MessageID string }
	s.check(conn.Call(s.Context(), "open", json.RawMessage(`{"header":{"id":"`+dshSession+`","cwd":"/garden"}}`), &opened))
	s.check(conn.Call(s.Context(), "feed", json.RawMessage(`{"session":"`+dshSession+`","records":`+records+`}`), nil))
	return opened.MessageID
}

// checkDSH checks that the session of dshLog is whole, and goes on.
func (s *stage) checkDSH() {
	const next = `[{"type":"user/message","seq":9,"data":{"id":"m9","role":"user","source":{"kind":"user"},"content":[{"type":"text","text":"Now the medlar."}]}}]`
	if newest := s.openInDSH(next); newest != "m7" {
		s.Errorf("the copy of DSH's log ends with %q, want m7", newest)
	}
	exported, _ := s.exits(0, "export", dshSession)
	s.contains(exported, "Prune the quince.", "The secateurs are blunt.", "Now the medlar.")
	checkpoint, _ := s.exits(0, "read", dshSession, "7")
	s.contains(checkpoint, "The quince waits.")
}
