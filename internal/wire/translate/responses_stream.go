package translate

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/wire"
)

// A responsesStream spells a reply as Responses events.
type responsesStream struct {
	outbox
	serverSent
	tools    map[string]clientTool
	head     string // the members that the response always has
	sequence int
	itemID   string // of the open item
	output   []string
}

// send adds an event, whose members follow its type and number.
func (r *responsesStream) send(kind, members string, args ...any) {
	kind = "response." + kind
	r.events.WriteString(wire.FrameText(kind, fmt.Sprintf(`{"type":%q,"sequence_number":%d,%s}`, kind, r.sequence, fmt.Sprintf(members, args...))))
	r.sequence++
}

// sendPart adds an event about the content of the open item.
func (r *responsesStream) sendPart(kind, name, value string) {
	r.send(kind, `"item_id":%q,"output_index":%d,"content_index":0,%q:%s`, r.itemID, len(r.output), name, value)
}

// sendCall adds an event about the arguments of the open call.
func (r *responsesStream) sendCall(kind, name, value string) {
	r.send(kind, `"item_id":%q,"output_index":%d,%q:%s`, r.itemID, len(r.output), name, value)
}

func (r *responsesStream) begin(first wire.Object) {
	r.head = fmt.Sprintf(`"id":"resp_%s","object":"response","created_at":%d,"model":%s`, rand.Text(), time.Now().Unix(), wire.Marshal(first.Text("model")))
	for _, kind := range []string{"created", "in_progress"} {
		r.send(kind, `"response":{%s,"status":"in_progress","output":[]}`, r.head)
	}
}

var itemPrefixes = [...]string{textSegment: "msg_", reasoningSegment: "rs_", callSegment: "fc_"}

func (r *responsesStream) open(s *segment) {
	r.itemID = itemPrefixes[s.kind] + rand.Text()
	r.send("output_item.added", `"output_index":%d,"item":%s`, len(r.output), r.item(s, "in_progress", ""))
	if s.kind != callSegment {
		r.sendPart("content_part.added", "part", textPart(s, `""`))
	}
}

func (r *responsesStream) extend(s *segment, piece string) {
	switch {
	case s.kind != callSegment:
		r.sendPart(textType(s)+".delta", "delta", piece)
	case !r.tools[s.name].custom: // a custom tool's input is known only once its arguments are whole
		r.sendCall("function_call_arguments.delta", "delta", piece)
	}
}

func (r *responsesStream) close(s *segment) {
	body := s.body.Raw()
	switch {
	case s.kind != callSegment:
		r.sendPart(textType(s)+".done", "text", body)
		body = textPart(s, body)
		r.sendPart("content_part.done", "part", body)
	case r.tools[s.name].custom:
		body = customInput(s)
		r.sendCall("custom_tool_call_input.delta", "delta", body)
		r.sendCall("custom_tool_call_input.done", "input", body)
	default:
		if s.body.Empty() {
			body = `"{}"`
			r.extend(s, body)
		}
		r.sendCall("function_call_arguments.done", "arguments", body)
	}
	item := r.item(s, "completed", body)
	r.send("output_item.done", `"output_index":%d,"item":%s`, len(r.output), item)
	r.output = append(r.output, item)
}

// customInput returns the text that a call gives a custom tool. Arguments of
// another form go as they are, for the tool to say what is wrong with them.
func customInput(s *segment) string {
	arguments := s.body.Text()
	if input := wire.Members(arguments).Get("input"); wire.IsString(input) && wire.Check(arguments) == nil {
		return input
	}
	return s.body.Raw()
}

func textType(s *segment) string {
	if s.kind == reasoningSegment {
		return "reasoning_text"
	}
	return "output_text"
}

func textPart(s *segment, text string) string {
	if s.kind == reasoningSegment {
		return `{"type":"reasoning_text","text":` + text + "}"
	}
	return `{"type":"output_text","text":` + text + `,"annotations":[]}`
}

// item spells the open item. Its body is a content part or a call's raw input, or empty.
func (r *responsesStream) item(s *segment, status, body string) string {
	switch s.kind {
	case textSegment:
		return fmt.Sprintf(`{"type":"message","id":%q,"status":%q,"role":"assistant","content":[%s]}`, r.itemID, status, body)
	case reasoningSegment:
		return fmt.Sprintf(`{"type":"reasoning","id":%q,"summary":[],"content":[%s]}`, r.itemID, body)
	case callSegment:
	}
	tool := cmp.Or(r.tools[s.name], clientTool{name: s.name})
	kind, field, namespace := "function_call", "arguments", ""
	if tool.custom {
		kind, field = "custom_tool_call", "input"
	}
	if tool.namespace != "" {
		namespace = `"namespace":` + wire.Marshal(tool.namespace) + ","
	}
	return fmt.Sprintf(`{"type":%q,"id":%q,"status":%q,"call_id":%s,%s"name":%s,%q:%s}`,
		kind, r.itemID, status, wire.Marshal(s.id), namespace, wire.Marshal(tool.name), field, cmp.Or(body, `""`))
}

var incompleteReasons = map[string]string{"length": "max_output_tokens", "content_filter": "content_filter"}

func (r *responsesStream) end(finish string, u compact.Usage) {
	status, details := "completed", "null"
	if reason, ok := incompleteReasons[finish]; ok {
		status, details = "incomplete", fmt.Sprintf(`{"reason":%q}`, reason)
	}
	usage := fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,`+
		`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`, u.Prompt, u.Cached, u.Output, u.Prompt+u.Output)
	r.send(status, `"response":{%s,"status":%q,"incomplete_details":%s,"output":%s,"usage":%s}`, r.head, status, details, wire.Array(r.output...), usage)
}

// failure keeps the server's error as it is, since both of OpenAI's APIs spell them alike.
func (*responsesStream) failure(_ int, e wire.Object) string { return `{"error":` + e.String() + "}" }
