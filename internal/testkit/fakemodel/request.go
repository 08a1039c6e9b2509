package fakemodel

import (
	"fmt"
	"net/http"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The roles of a Message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// A Message is what one party says, or one tool result, in no particular dialect.
type Message struct {
	Role, Text string
	Thoughts   []Thought
	Calls      []ToolCall
	// CallID is the call that a result answers.
	CallID string
	// Images are PNG files in base64.
	Images []string

	// serverUse and serverResult are the ids in its blocks for a server tool.
	serverUse, serverResult string
	// blocks is a reply as a Client received it, and so sends it back.
	blocks []object
}

// A Thought is a piece of reasoning. Chat Completions has no signatures.
type Thought struct{ Text, Signature string }

// A ToolCall is a model's call of a tool. Arguments is a JSON object.
type ToolCall struct{ ID, Name, Arguments string }

// String shows all of m but its reasoning.
func (m Message) String() string {
	var b strings.Builder
	b.WriteString("<" + m.Role + ">" + m.CallID + " " + strings.Repeat(imageText, len(m.Images)) + m.Text)
	for _, c := range m.Calls {
		b.WriteString("<call>" + c.ID + " " + c.Name + " " + marshal(decode(c.Arguments)))
	}
	return b.String()
}

func (m Message) render() string {
	var b strings.Builder
	for _, t := range m.Thoughts {
		b.WriteString("<think>" + t.Text)
	}
	return b.String() + m.String()
}

// An image costs the same whatever its size.
const imageText, imageTokens = "\uFFFC", 700

// A Request is a request for a reply.
type Request struct {
	Dialect Dialect
	Header  http.Header
	Body    []byte
	// Gone is closed once the client has left or has its reply.
	Gone <-chan struct{}
	// Summary is set if a header says that this is a call for a summary.
	Summary bool

	Model  string
	Stream bool
	// Cap is the limit on the reply, or 0.
	Cap int
	// Window is Ollama's num_ctx, or 0.
	Window int
	// NoCalls is set if the tool choice is "none", or in Ollama's API if there are no tools.
	NoCalls bool
	// System is the leading system text, and Tools the names of the tools.
	System   string
	Tools    []string
	Messages []Message

	schemas           string
	wantsUsage        bool
	refusesTruncation bool
	// openServerUse is the id of a server tool's use that is yet to be run.
	openServerUse string
}

// Parse reads a request body. After an error, the request holds what could be read.
func (d Dialect) Parse(body []byte) (*Request, error) {
	r := &Request{Dialect: d, Body: body}
	o := decode(string(body))
	if o == nil {
		return r, fmt.Errorf("the body of %d bytes is not a JSON object", len(body))
	}
	r.Model, r.Stream = o.text("model"), o["stream"] == true
	r.Cap = max(o.number("max_tokens"), o.number("max_completion_tokens"), o.number("max_output_tokens"))
	r.NoCalls = o.text("tool_choice") == "none" || o.object("tool_choice").text("type") == "none"
	for _, tool := range o.list("tools") {
		tool = tool.without("cache_control")
		r.Tools, r.schemas = append(r.Tools, tool.text("name")+tool.object("function").text("name")), r.schemas+marshal(tool)
	}
	if err := d.codec().read(o, r); err != nil {
		return r, err
	}
	for len(r.Messages) > 0 && r.Messages[0].Role == System {
		r.System, r.Messages = r.System+r.Messages[0].Text, r.Messages[1:]
	}
	return r, checkTools(o, r)
}

// Last returns the last message.
func (r *Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// Render returns the prompt as the server's template lays it out. The cache
// holds prefixes of this text.
func (r *Request) Render() string {
	var b strings.Builder
	b.WriteString(r.head())
	for _, m := range r.Messages {
		b.WriteString(m.render())
	}
	return b.String()
}

func (r *Request) head() string { return "<tools>" + r.schemas + "<system>" + r.System }

// Tokens counts as the server does: a token for five letters, two digits, two
// signs, four spaces or any other character. A lone space is free.
func Tokens(text string) int {
	var n, run, previous int
	for _, c := range text {
		class, width := 0, 1
		switch {
		case c == '\uFFFC':
			n += imageTokens
		case c >= utf8.RuneSelf && !unicode.In(c, unicode.Latin, unicode.Cyrillic):
		case unicode.IsLetter(c):
			class, width = 1, 5
		case unicode.IsDigit(c):
			class, width = 2, 2
		case c == ' ':
			class, width = 3, 4
		default:
			class, width = 4, 2
		}
		if run++; class != previous {
			run, previous = 0, class
		}
		if c != ' ' && run%width == 0 || c == ' ' && run%width == 1 {
			n++
		}
	}
	return n
}

func (o Options) tokens(text string) int { return int(float64(Tokens(text)) * o.Density) }
