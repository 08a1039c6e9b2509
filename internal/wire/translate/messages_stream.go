package translate

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/messages"
)

// A messagesStream spells a reply as Messages events.
type messagesStream struct {
	outbox
	serverSent
	index int // of the open block
}

// send adds an event, whose members follow its type.
func (m *messagesStream) send(kind, members string, args ...any) {
	m.events.WriteString(wire.FrameText(kind, `{"type":"`+kind+`"`+fmt.Sprintf(members, args...)+"}"))
}

func (m *messagesStream) begin(first wire.Object) {
	m.send("message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[],`+
		`"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":0,"output_tokens":0}}`, rand.Text(), wire.Marshal(first.Text("model")))
}

func (m *messagesStream) open(s *segment) {
	var block string
	switch s.kind {
	case textSegment:
		block = `{"type":"text","text":""}`
	case reasoningSegment: // unsigned, so that it outlives a handoff
		block = `{"type":"thinking","thinking":"","signature":""}`
	case callSegment:
		block = fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, wire.Marshal(s.id), wire.Marshal(s.name))
	}
	m.send("content_block_start", `,"index":%d,"content_block":%s`, m.index, block)
}

var messagesDeltas = [...]string{
	textSegment:      `"type":"text_delta","text"`,
	reasoningSegment: `"type":"thinking_delta","thinking"`,
	callSegment:      `"type":"input_json_delta","partial_json"`,
}

func (m *messagesStream) extend(s *segment, piece string) {
	m.send("content_block_delta", `,"index":%d,"delta":{%s:%s}`, m.index, messagesDeltas[s.kind], piece)
}

func (m *messagesStream) close(*segment) {
	m.send("content_block_stop", `,"index":%d`, m.index)
	m.index++
}

var stopReasons = map[string]string{"length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}

func (m *messagesStream) end(finish string, u compact.Usage) {
	m.send("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},`+
		`"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d,"output_tokens":%d}`,
		cmp.Or(stopReasons[finish], "end_turn"), u.Prompt-u.Cached, u.Cached, u.Output)
	m.send("message_stop", "")
}

// failure gives the error a type that Anthropic's clients know. It keeps all
// else that the server said, by which an overflow is recognised.
func (*messagesStream) failure(status int, e wire.Object) string {
	code := cmp.Or(e.Text("code"), e.Text("type"))
	body := wire.Members(messages.Dialect{}.ErrorBody(status, code, e.Text("message")))
	return body.With("error", append(body.Object("error"), e.Without("type", "code", "message")...).String()).String()
}
