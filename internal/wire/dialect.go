// Package wire is what the model APIs have in common. Each dialect has a
// package below it, which reads that API's JSON into conversation messages and
// splices them back, leaving untouched whatever it does not understand.
package wire

import (
	"net/http"
	"slices"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
)

// A Dialect is one model API. It holds no state and no policy.
type Dialect interface {
	// Name is the dialect's name in settings and in the store.
	Name() string
	// Path is its route, such as "/v1/chat/completions".
	Path() string
	// StreamType is the media type of its streams.
	StreamType() string
	// Authorize adds what a call needs when no client stands behind it. The key
	// may be empty.
	Authorize(h http.Header, key string)

	// Parse reads a request body. Its errors quote no conversation text. The request
	// shares no memory with body, which the caller may reuse. The memo may be nil.
	Parse(body string, memo *Memo) (*Request, error)
	// Blank returns a request for a model, with no system text, tools or controls.
	Blank(model string) *Request
	// Encode returns the body that sends out in place of r's messages.
	Encode(r *Request, out Outgoing) Body
	// Envelope returns a body with r's model, system text and tools, to be stored.
	// It has no messages, optional controls or credentials.
	Envelope(r *Request) string
	// Controls names the controls that r sets, and those of them that a
	// summary request has to drop.
	Controls(r *Request) (present, dropped []string)

	// Read reads a message from its Raw form.
	Read(raw string) (*conversation.Message, error)
	// Write spells content of our own.
	Write(c conversation.Content) *conversation.Message
	// Respell returns original with its content shortened, and all else kept.
	Respell(original *conversation.Message, short conversation.Content) *conversation.Message

	// NewAnswer starts the answer to r. Calls of the hidden tools are kept out of it.
	// It uses r.OutputCap to detect a reply that the server cut short without saying so.
	NewAnswer(r *Request, hidden []Tool) Answer
	// ErrorBody spells an error of our own.
	ErrorBody(status int, code, message string) string
}

// A Request is a client's request, read as far as Handoff needs to.
type Request struct {
	// Fields is the body. The dialect fills in the messages when it encodes it.
	Fields Object
	Model  string
	Stream bool
	// OutputCap is the client's limit on the reply, or 0.
	OutputCap int
	// Window is the context window that the request has the server load the model with, or 0.
	Window int
	// Thinking is set if the request asks for reasoning.
	Thinking bool
	// Constrained is set if the reply's form is prescribed, so that the model
	// cannot take a hidden round.
	Constrained bool
	// Opaque is set if the server holds part of the history, so that the request
	// must pass through as it is.
	Opaque bool
	// SessionHint is the client's session id, if the body has one.
	SessionHint string
	// StaleReplies is how many of the first outgoing replies must lose their signed
	// reasoning, because the server has refused it. The host sets it.
	StaleReplies int

	// System is the leading system and developer text.
	System   []*conversation.Message
	Tools    *ToolList
	Messages []*conversation.Message
	// Compound is the items of the list that hold several of the messages.
	Compound []*Item

	// memo knows the items in list and fields for as long as the request lives.
	memo   *Memo
	list   *list
	fields []*Item
}

// SystemTokens returns the estimated size of the system text.
func (r *Request) SystemTokens() int {
	n := 0
	for _, m := range r.System {
		n += m.Tokens
	}
	return n
}

// SameEnvelope reports whether two requests have one model, system text and tools.
func (r *Request) SameEnvelope(other *Request) bool {
	return r.Model == other.Model && r.Tools.Raw == other.Tools.Raw &&
		slices.EqualFunc(r.System, other.System, func(a, b *conversation.Message) bool { return a.Raw == b.Raw })
}

// A ToolList is the tools that a client declares. It may be empty.
type ToolList struct {
	Raw    string
	Names  []string
	Tokens int
}

// A Tool is a function of ours that the model may call.
type Tool struct {
	Name, Description string
	// Parameters is a JSON Schema.
	Parameters string
	Tokens     int // estimated
}

// Outgoing is what goes upstream in place of a client's messages.
type Outgoing struct {
	// Messages follow the system text. One without a Raw form is ours. If that
	// is a user message, it joins a user message next to it or a tool result
	// before it, since strict templates insist that roles alternate.
	Messages []*conversation.Message
	// Carried counts the leading messages that are older than the newest handoff.
	// Reasoning in them may be signed against a history that is gone.
	Carried int
	// ClientTools, if not nil, replace those that the client declares.
	ClientTools *ToolList
	// Tools are added to the client's.
	Tools []Tool
	// OutputCap, if not 0, replaces the client's.
	OutputCap int
	// Headroom is the most output that the window has room for, or 0 if unknown.
	// A dialect may exceed OutputCap up to it, to keep a thinking budget as it is.
	Headroom int
	// Turn marks a request that serves a client's turn. The dialect asks for
	// usage, and mends what servers would refuse. Without Turn or Summary, it
	// does neither.
	Turn bool
	// Summary makes this a streamed request for free text.
	Summary bool
	// NoCalls forbids tool calls. Some servers then lose their cache.
	NoCalls bool
	// NoThinking turns reasoning off.
	NoThinking bool
	// ThinkingSwitch, if not empty, says that the server thinks unless it is told
	// not to, and names the field that tells it so in Chat Completions.
	ThinkingSwitch string
	// LowEffort turns down the reasoning that the client asked for. It is for a
	// model that has refused NoThinking.
	LowEffort bool
	// NewCapField is set if the model has refused max_tokens in Chat Completions.
	NewCapField bool
	// SelfHosted is set if the server renders a chat template. Only such servers
	// take template arguments, and they may refuse user text after a tool result.
	SelfHosted bool
}

// An Answer merges the rounds of one turn into the single reply that the client
// sees. Its methods return the bytes to send now, which may be none.
type Answer interface {
	// Begin starts a round. It discards an unfinished one that has sent nothing.
	Begin()
	// Frame takes the next frame of a streamed round. It holds back up to MaxHeld
	// bytes until the model has said something, so that a round which fails at
	// once can be repeated. An error frame gives a *StreamError.
	Frame(f Frame) (string, error)
	// Whole takes a round that was not streamed.
	Whole(body string) (string, error)
	// Say adds a round that Handoff wrote itself.
	Say(text string, usage compact.Usage) string
	// Output returns the round's text, reasoning and call arguments so far.
	Output() string
	// End closes the round, and returns it.
	End() Round
	// Echo returns the whole answer as the client will send it back.
	Echo() *conversation.Message
	// Finish ends the answer. If it is not streamed, this is all of it.
	Finish() string
	// Heartbeat keeps a client from timing out on a silent stream.
	Heartbeat() string
	// Fail ends a stream that has begun with an error body.
	Fail(body string) string
}

// A Round is one reply of the model.
type Round struct {
	// Message is the reply as the model must see it again.
	*conversation.Message
	Usage compact.Usage
	// Complete is set if the reply has an end, even if it is empty. Capped is
	// set if the output limit ended it.
	Complete, Capped bool
}

// Empty reports whether the model said nothing at all.
func (r Round) Empty() bool {
	return r.Text == "" && r.Reasoning == "" && len(r.Calls) == 0 && r.Images == 0
}

// A StreamError is an error that a server sent under status 200.
type StreamError struct {
	// Body may quote the conversation, so it is no part of the error's text.
	Body string
}

func (e *StreamError) Error() string { return "the server sent an error in place of its reply" }

// Hides reports whether name is one of the tools.
func Hides(tools []Tool, name string) bool {
	return slices.ContainsFunc(tools, func(t Tool) bool { return t.Name == name })
}
