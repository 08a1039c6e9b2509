// Package clients knows what coding agents' messages mean. It turns them into
// facts: who speaks, what stands, and what each call did. No other package
// knows an agent's markers.
package clients

// A Call is a model's request to run a tool.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // usually a JSON object
}

// Parts is what a message shows by itself, without the conversation around it.
type Parts struct {
	// Words is the part that a person wrote.
	Words string
	// States is the part that must accompany every later request. Those of a tool
	// result are only claims, until [Vouches] bears them out.
	States []State
	// Volatile marks system text and bare reminders. Clients add, rewrite and drop
	// these, so they say nothing about which conversation this is.
	Volatile bool
	// Live is set if the client declares that it rebuilds the message for each request.
	Live Extent
	// Summary is set if the message opens a client's own summary of its history.
	Summary bool
	// Result is set if a user message is the output of a call that was written as text.
	Result bool
	// Ambiguous is set if a user message has the shape of a program's text, but no
	// known form. It may be a prompt, a result or a note.
	Ambiguous bool
}

// A State is a piece of standing state. Of those with one key, the newest stands.
type State struct {
	Key, Text string
	// Tag, if set, names the block that the text is a field of. Fields with one tag
	// are sent together, inside it.
	Tag string
}

// ModeKey is the key of the agent's mode, such as planning only.
const ModeKey = "mode"

// An Extent says which messages are live context, along with the one that has it.
type Extent int

// The extents.
const (
	NotLive Extent = iota
	// Alone is the message itself.
	Alone
	// WithReply is the message and the canned reply that follows it.
	WithReply
	// WithAllBefore is those two, and every message before them.
	WithAllBefore
)
