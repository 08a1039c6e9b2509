package fakemodel

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
)

// check returns the first rule that a request breaks.
func (o Options) check(r *Request) error {
	if !slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == User }) {
		return errors.New("no user query found in messages")
	}
	if err := checkPairs(r.Messages); err != nil {
		return err
	}
	want, replays := User, o.ReplayReasoning && r.Dialect == Chat || o.UnboundThinking && r.Dialect == Messages
	for i, m := range r.Messages {
		switch {
		case m.Role == System && (r.Dialect == Chat || o.OneSystemMessage):
			return fmt.Errorf("message %d: system message must be at the beginning", i)
		case replays && m.Role == Assistant && len(r.Tools) > 0 && len(m.Thoughts) == 0:
			return fmt.Errorf("message %d: the reasoning_content in the thinking mode must be passed back", i)
		case !o.Alternate || m.Role == System || m.Role == Tool || len(m.Calls) > 0:
		case m.Role != want:
			return fmt.Errorf("message %d: conversation roles must alternate", i)
		case want == User:
			want = Assistant
		default:
			want = User
		}
	}
	if r.Dialect != Messages || o.UnboundThinking {
		return nil
	}
	return checkSignatures(r)
}

func checkPairs(messages []Message) error {
	var open []ToolCall
	for i, m := range messages {
		answers := slices.IndexFunc(open, func(c ToolCall) bool { return c.ID == m.CallID })
		switch {
		case m.Role == Tool && answers < 0:
			return fmt.Errorf("message %d: a result without its call", i)
		case m.Role == Tool:
			open = slices.Delete(open, answers, answers+1)
		case len(open) > 0:
			return fmt.Errorf("message %d: follows a call without its result", i)
		default:
			open = slices.Clone(m.Calls)
		}
	}
	if len(open) > 0 {
		return errors.New("the last call has no result")
	}
	return nil
}

func checkTools(body object, r *Request) error {
	if len(r.Tools) == 0 && r.Dialect == Chat && (body["tools"] != nil || body["tool_choice"] != nil) {
		return errors.New("tools must not be empty, and tool_choice needs them")
	}
	if names := slices.Sorted(slices.Values(r.Tools)); len(slices.Compact(slices.DeleteFunc(names, isEmpty))) < len(slices.DeleteFunc(slices.Clone(r.Tools), isEmpty)) {
		return errors.New("tool names must be unique")
	}
	return nil
}

func isEmpty(s string) bool { return s == "" }

func checkSignatures(r *Request) error {
	for i, m := range r.Messages {
		for _, t := range m.Thoughts {
			if t.Signature != sign(r, i, t.Text) {
				return fmt.Errorf("message %d: invalid signature in thinking block: it is bound to a different conversation", i)
			}
		}
	}
	return nil
}

// sign binds a thought to the system text, the tools and the first n messages.
func sign(r *Request, n int, thought string) string {
	h := sha256.New()
	_, _ = io.WriteString(h, thought+r.head())
	for _, m := range r.Messages[:n] {
		_, _ = io.WriteString(h, m.String())
	}
	return hex.EncodeToString(h.Sum(nil)[:12])
}
