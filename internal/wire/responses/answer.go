package responses

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// An answer shows the client one response, made of the items of every round.
type answer struct {
	request *wire.Request
	hidden  []wire.Tool
	round   *round

	opening  wire.Object // the response that the client saw created, or nil
	shown    []*item     // by the client's index
	sequence int
	out      strings.Builder
}

// NewAnswer implements wire.Dialect.
func (Dialect) NewAnswer(r *wire.Request, hidden []wire.Tool) wire.Answer {
	return &answer{request: r, hidden: hidden, round: new(round)}
}

func (r *answer) Begin() {
	if !r.request.Stream && !r.round.done {
		r.shown = slices.DeleteFunc(r.shown, func(it *item) bool { return slices.Contains(r.round.items, it) })
	}
	r.round = new(round)
}

const (
	itemAdded = "response.output_item.added"
	itemDone  = "response.output_item.done"
)

var errNotResponse = errors.New("the server's reply is not a response")

func (r *answer) Frame(f wire.Frame) (string, error) {
	if f.Data == "" || f.Data == "[DONE]" { // a comment, or a habit from another dialect
		return "", nil
	}
	fields, err := wire.ReadEvent(f.Data, errNotResponse)
	if err != nil {
		return "", err
	}
	switch kind := cmp.Or(fields.Text("type"), f.Name); kind {
	case "response.created", "response.queued", "response.in_progress":
		r.round.response = fields.Object("response")
	case "response.completed", "response.incomplete", "response.failed":
		response := fields.Object("response")
		if kind == "response.failed" || response.Text("status") == "failed" {
			return "", failure(response)
		}
		r.complete(response.With("status", wire.Marshal(cmp.Or(response.Text("status"), strings.TrimPrefix(kind, "response.")))))
	case "":
		return "", errNotResponse
	case "error":
		return "", &wire.StreamError{Body: f.Data}
	default:
		if (kind == itemAdded || kind == itemDone) && !isItem(fields.Get("item")) {
			return "", errNotResponse
		}
		r.take(event{kind: kind, fields: fields})
	}
	return r.flush(), nil
}

// failure leaves out the rest of the response, which repeats the request.
func failure(response wire.Object) error {
	cause := cmp.Or(response.Get("error"), `{"message":"the response failed"}`)
	return &wire.StreamError{Body: response.Only("error_type").With("error", cause).String()}
}

// take adds an event to the round, and passes it on unless it is hidden.
func (r *answer) take(e event) {
	switch about := e.fields.Object("item"); {
	case e.kind == itemAdded:
		e.item = r.addItem(e.fields.Get("output_index"), about)
	case e.kind == itemDone:
		if e.item = r.round.find(e.fields); e.item == nil || e.item.fields.Text("type") != about.Text("type") {
			r.takeWhole(e.fields.Get("output_index"), about)
			return
		}
		e.item.fields, e.item.done = about, true
	case len(e.fields.Has("output_index", "item_id")) > 0:
		if e.item = r.round.find(e.fields); e.item != nil {
			e.item.deltas.Add(e.fields.Get("delta"))
		}
	}
	r.pass(e)
}

func (r *answer) addItem(index string, fields wire.Object) *item {
	hidden := fields.Text("type") == "function_call" && wire.Hides(r.hidden, fields.Text("name"))
	it := &item{index: index, fields: fields, hidden: hidden}
	r.round.items = append(r.round.items, it)
	return it
}

// takeWhole streams an item that arrived in one piece.
func (r *answer) takeWhole(index string, whole wire.Object) {
	it := r.addItem(index, whole)
	it.done = true
	added, events := replay(whole)
	r.pass(it.event(itemAdded, added.String()))
	for _, e := range events {
		e.item = it
		r.pass(e)
	}
	r.pass(it.event(itemDone, it.String()))
}

func (it *item) event(kind, raw string) event {
	return event{kind, wire.Object{{Name: "item", Value: raw}}, it}
}

// complete ends the round. Its output counts only where the stream fell short.
func (r *answer) complete(response wire.Object) {
	r.round.response, r.round.done = response, true
	streamed := r.round.items
	for i, raw := range response.Array("output") {
		switch whole := wire.Members(raw); {
		case !isItem(raw):
		case len(streamed) == 0:
			r.takeWhole(strconv.Itoa(i), whole)
		case i < len(streamed) && !streamed[i].done && streamed[i].fields.Text("type") == whole.Text("type"):
			streamed[i].fields, streamed[i].done = whole, true
			r.pass(streamed[i].event(itemDone, raw))
		}
	}
}

// pass sends an event, or holds it until the model has said something.
func (r *answer) pass(e event) {
	if e.item != nil && e.item.hidden {
		return
	}
	r.round.held = append(r.round.held, e)
	// A delta counts as speech even if it names no item.
	if r.round.spoke || e.item != nil && !e.item.silent() || e.fields.Text("delta") != "" {
		r.release()
	} else if r.round.heldBytes += len(e.fields.String()); r.round.heldBytes > wire.MaxHeld {
		r.release()
	}
}

func (r *answer) release() {
	r.start()
	for _, e := range r.round.held {
		if e.item != nil {
			if !slices.Contains(r.shown, e.item) {
				r.shown = append(r.shown, e.item)
			}
			e.fields = e.fields.With("output_index", strconv.Itoa(slices.Index(r.shown, e.item)))
		}
		r.send(e.kind, e.fields)
	}
	r.round.spoke, r.round.held = true, r.round.held[:0]
}

func (r *answer) start() {
	if r.opening == nil {
		r.opening = r.response().With("status", `"in_progress"`).With("output", "[]").With("usage", "null").Without("incomplete_details")
		r.sendResponse("response.created", r.opening)
		r.sendResponse("response.in_progress", r.opening)
	}
}

// response returns the round's response as the client may know it, or one of ours.
func (r *answer) response() wire.Object {
	response := r.round.response
	if response == nil {
		response = r.opening
	}
	if response == nil {
		return wire.Members(fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":%d,"model":%s}`,
			rand.Text(), time.Now().Unix(), wire.Marshal(r.request.Model)))
	}
	if len(r.hidden) > 0 && response.Get("tools") != "" {
		tools := slices.DeleteFunc(response.Array("tools"), func(raw string) bool { return wire.Hides(r.hidden, wire.Members(raw).Text("name")) })
		response = response.With("tools", wire.Array(tools...))
	}
	// A stored response keeps the id by which the client can go on from it.
	if id := r.opening.Get("id"); id != "" && r.request.Fields.Get("store") == "false" {
		response = response.With("id", id)
	}
	return response
}

func (r *answer) sendResponse(kind string, response wire.Object) {
	r.send(kind, wire.Object{{Name: "response", Value: response.String()}})
}

func (r *answer) send(kind string, fields wire.Object) {
	if r.request.Stream {
		r.out.WriteString(wire.EventText(kind, fields.With("sequence_number", strconv.Itoa(r.sequence))))
		r.sequence++
	}
}

func (r *answer) flush() string {
	defer r.out.Reset()
	return r.out.String()
}

func (r *answer) Whole(body string) (string, error) {
	response, err := wire.ReadEvent(body, errNotResponse)
	switch {
	case response.Text("status") == "failed":
		return "", failure(response)
	case err != nil:
		return "", err
	case !isRun(response.Get("output")):
		return "", errNotResponse
	}
	r.round.body = body
	r.complete(response)
	return r.flush(), nil
}

func (r *answer) Say(text string, usage compact.Usage) string {
	r.Begin()
	said := fmt.Sprintf(`[{"id":"msg_%s","type":"message","status":"completed","role":"assistant","content":[{"type":"output_text","text":%s,"annotations":[]}]}]`,
		rand.Text(), wire.Marshal(text))
	counts := fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		usage.Prompt, usage.Cached, usage.Output, usage.Prompt+usage.Output)
	r.complete(r.response().With("status", `"completed"`).With("output", said).With("usage", counts))
	return r.flush()
}

func (r *answer) Output() string {
	var output strings.Builder
	for _, it := range r.round.items {
		m := message(it.String())
		output.WriteString(m.Reasoning + m.FullText())
	}
	return output.String()
}

func (r *answer) End() wire.Round {
	return wire.Round{Message: message(output(r.round.items)), Usage: r.round.usage(), Complete: r.round.done, Capped: r.round.capped(r.request.OutputCap)}
}

// Echo has the items that Finish is yet to release, too.
func (r *answer) Echo() *conversation.Message {
	items := slices.Clone(r.shown)
	for _, e := range r.round.held {
		if e.item != nil && !slices.Contains(items, e.item) {
			items = append(items, e.item)
		}
	}
	return message(output(items))
}

func (r *answer) Finish() string {
	r.release()
	for _, it := range r.shown {
		if !it.done {
			it.fields, it.done = wire.Members(it.String()), true
			r.pass(it.event(itemDone, it.String()))
		}
	}
	response, status := r.response(), "completed"
	if response.Text("status") == "incomplete" {
		status = "incomplete"
	}
	response = response.With("status", wire.Marshal(status)).With("output", output(r.shown))
	switch {
	case r.request.Stream:
		r.sendResponse("response."+status, response)
		return r.flush()
	case r.round.body != "" && len(r.hidden) == 0 && slices.Equal(r.shown, r.round.items):
		return r.round.body
	default:
		return response.String()
	}
}

// Heartbeat is an event, since Codex does not count comments as traffic.
func (r *answer) Heartbeat() string {
	if r.opening == nil {
		r.start()
	} else {
		r.sendResponse("response.in_progress", r.opening)
	}
	return r.flush()
}

// Fail sends response.failed, whose error code Codex acts on.
func (r *answer) Fail(body string) string {
	e := wire.ReadError(body)
	e = e.With("code", wire.Marshal(cmp.Or(e.Text("code"), e.Text("type"), "server_error"))).Without("sequence_number")
	r.start()
	r.sendResponse("response.failed", r.opening.With("status", `"failed"`).With("error", e.String()).With("output", output(r.shown)))
	return r.flush()
}
