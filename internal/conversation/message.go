// Package conversation models a session: an append-only log of events, and
// the surface, which is the part of it that the model sees now.
package conversation

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/tokens"
)

// Role says whose turn a message is. Developer messages have the System role.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// A Call is a model's request to run a tool.
type Call = clients.Call

// Content is what a message says, in no particular dialect.
type Content struct {
	Role      Role   `json:"role"`
	Text      string `json:"text,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	Calls     []Call `json:"calls,omitempty"`
	CallID    string `json:"callId,omitempty"` // of a tool result
	Tool      string `json:"tool,omitempty"`   // that a result names, where calls have no ids
	Failed    bool   `json:"failed,omitzero"`  // the tool said so
	Images    int    `json:"images,omitzero"`  // and other attachments
}

// Answers reports whether c may be the result of call. Without ids it may be that
// of several, and answers the first that is open.
func (c Content) Answers(call Call) bool {
	return c.CallID == call.ID && (call.ID != "" || c.Tool == "" || c.Tool == call.Name)
}

// FullText returns the text followed by each call, as search and reading see it.
func (c Content) FullText() string {
	if len(c.Calls) == 0 {
		return c.Text
	}
	var b strings.Builder
	b.WriteString(c.Text)
	for _, call := range c.Calls {
		if b.Len() > 0 {
			b.WriteByte('\n')
		}
		b.WriteString(call.Name + " " + call.Arguments)
	}
	return b.String()
}

// Hash identifies a message whatever its spelling.
type Hash [16]byte

// A Message is Content with its wire form and what is derived from it. It is
// immutable, so requests and sessions share it freely.
type Message struct {
	Content
	// Dialect and Raw are empty for text that Handoff wrote itself.
	Dialect, Raw string
	Hash         Hash
	Tokens       int // estimated
	clients.Parts
	// Clean is set if Raw holds nothing that its dialect mends in every request,
	// which spares the dialect searching the whole history for it.
	Clean bool
}

// NewMessage derives a Message from content that was read from raw.
func NewMessage(dialect, raw string, c Content) *Message {
	m := &Message{Content: c, Dialect: dialect, Raw: raw}
	m.Tokens = tokens.PerMessage + tokens.Estimate(c.Text) + tokens.Estimate(c.Reasoning) + c.Images*tokens.PerImage
	for _, call := range c.Calls {
		m.Tokens += tokens.PerCall + tokens.Estimate(call.Name) + tokens.Estimate(call.Arguments)
	}
	stable := strings.TrimSpace(c.Text)
	switch c.Role {
	case System:
		m.Parts = clients.SplitSystem(c.Text)
	case User:
		if m.Parts, stable = clients.SplitUser(c.Text); m.Volatile && c.Images > 0 {
			m.Volatile, stable = false, ""
		}
	case Tool:
		m.Parts, stable = clients.SplitResult(c.Text)
	case Assistant:
		stable = c.Said()
	}
	m.Hash = hash(c, stable)
	return m
}

// Said returns a reply's text, without any reasoning that a server left in it.
func (c Content) Said() string { return withoutThinking(strings.TrimSpace(c.Text)) }

// withoutThinking drops reasoning that a server left in a reply's text. Many
// clients do the same before they send the reply back.
func withoutThinking(text string) string {
	if thought, ok := strings.CutPrefix(text, "<think>"); ok {
		if _, answer, closed := strings.Cut(thought, "</think>"); closed {
			return strings.TrimSpace(answer)
		}
	}
	return text
}

// Plain returns a message of Handoff's own, which has no wire form yet.
func Plain(c Content) *Message { return NewMessage("", "", c) }

// Same reports whether a client that once sent m means it by now.
func (m *Message) Same(now *Message) bool {
	return m.Hash == now.Hash || m.Role == Tool && m.CallID == now.CallID && now.Blanked()
}

// IsNote reports whether m is known to be a client's own remark: no person's
// words and no result.
func (m *Message) IsNote() bool {
	return m.Origin() == FromClient && m.Words == "" && !m.Result && !m.Ambiguous
}

// Blanked reports whether m is a tool result whose text the client has replaced with a note.
func (m *Message) Blanked() bool { return m.Role == Tool && clients.Blanked(m.Text) }

// Compacted reports whether a history opens with a client's own summary of an earlier one.
func Compacted(history []*Message) bool {
	for i, m := range history {
		if m.Role == Assistant {
			break
		}
		// A question that asks for a summary is one only once it is answered.
		if m.Summary && (m.Words == "" || i < len(history)-1) {
			return true
		}
	}
	return false
}

// Origin tells from the message alone who wrote it.
func (m *Message) Origin() Origin {
	switch {
	case m.Role == Assistant:
		return FromModel
	case m.Role == Tool:
		return FromTool
	case m.Role == User && (m.Words != "" || m.Images > 0):
		return FromHuman
	default:
		return FromClient
	}
}

func hash(c Content, text string) Hash {
	h := sha256.New()
	write := func(fields ...string) {
		for _, f := range fields {
			h.Write(binary.AppendUvarint(nil, uint64(len(f))))
			h.Write([]byte(f))
		}
	}
	write(string(c.Role), c.CallID, text)
	for _, call := range c.Calls {
		args := jsontext.Value(call.Arguments)
		if strings.TrimSpace(call.Arguments) == "" {
			args = jsontext.Value("{}")
		}
		_ = args.Canonicalize() // arguments that are not JSON stay as they are
		write(call.ID, call.Name, string(args))
	}
	return Hash(h.Sum(nil)[:len(Hash{})])
}
