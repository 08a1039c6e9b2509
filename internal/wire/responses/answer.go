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

func (a *answer) Begin() {
	if !a.request.Stream && !a.round.done {
		a.shown = slices.DeleteFunc(a.shown, func(it *item) bool { return slices.Contains(a.round.items, it) })
	}
	a.round = new(round)
}

const (
	itemAdded = "response.output_item.added"
	itemDone  = "response.output_item.done"
)

var errNotResponse = errors.New("the server's reply is not a response")

func (a *answer) Frame(f wire.Frame) (string, error) {
	if f.Data == "" || f.Data == "[DONE]" { // a comment, or a habit from another dialect
		return "", nil
	}
	fields, err := wire.ReadEvent(f.Data, errNotResponse)
	if err != nil {
		return "", err
	}
	switch kind := cmp.Or(fields.Text("type"), f.Name); kind {
	case "response.created", "response.queued", "response.in_progress":
		a.round.response = fields.Object("response")
	case "response.completed", "response.incomplete", "response.failed":
		response := fields.Object("response")
		if kind == "response.failed" || response.Text("status") == "failed" {
			return "", failure(response)
		}
		a.complete(response.With("status", wire.Marshal(cmp.Or(response.Text("status"), strings.TrimPrefix(kind, "response.")))))
	case "":
		return "", errNotResponse
	case "error":
		return "", &wire.StreamError{Body: f.Data}
	default:
		if (kind == itemAdded || kind == itemDone) && !isItem(fields.Get("item")) {
			return "", errNotResponse
		}
		a.take(event{kind: kind, fields: fields})
	}
	return a.flush(), nil
}

// failure leaves out the rest of the response, which repeats the request.
func failure(response wire.Object) error {
	cause := cmp.Or(response.Get("error"), `{"message":"the response failed"}`)
	return &wire.StreamError{Body: response.Only("error_type").With("error", cause).String()}
}

// take adds an event to the round, and passes it on unless it is hidden.
func (a *answer) take(e event) {
	switch about := e.fields.Object("item"); {
	case e.kind == itemAdded:
		e.item = a.addItem(e.fields.Get("output_index"), about)
	case e.kind == itemDone:
		if e.item = a.round.find(e.fields); e.item == nil || e.item.fields.Text("type") != about.Text("type") {
			a.takeWhole(e.fields.Get("output_index"), about)
			return
		}
		e.item.fields, e.item.done = about, true
	case len(e.fields.Has("output_index", "item_id")) > 0:
		if e.item = a.round.find(e.fields); e.item != nil {
			e.item.deltas.Add(e.fields.Get("delta"))
		}
	}
	a.pass(e)
}

func (a *answer) addItem(index string, fields wire.Object) *item {
	hidden := fields.Text("type") == "function_call" && wire.Hides(a.hidden, fields.Text("name"))
	it := &item{index: index, fields: fields, hidden: hidden}
	a.round.items = append(a.round.items, it)
	return it
}

// takeWhole streams an item that arrived in one piece.
func (a *answer) takeWhole(index string, whole wire.Object) {
	it := a.addItem(index, whole)
	it.done = true
	added, events := replay(whole)
	a.pass(it.event(itemAdded, added.String()))
	for _, e := range events {
		e.item = it
		a.pass(e)
	}
	a.pass(it.event(itemDone, it.String()))
}

func (it *item) event(kind, raw string) event {
	return event{kind, wire.Object{{Name: "item", Value: raw}}, it}
}

// complete ends the round, and takes from response the items that were not streamed.
func (a *answer) complete(response wire.Object) {
	a.round.response, a.round.done = response, true
	streamed := a.round.items
	for i, raw := range response.Array("output") {
		switch whole := wire.Members(raw); {
		case !isItem(raw):
		case len(streamed) == 0:
			a.takeWhole(strconv.Itoa(i), whole)
		case i < len(streamed) && !streamed[i].done && streamed[i].fields.Text("type") == whole.Text("type"):
			streamed[i].fields, streamed[i].done = whole, true
			a.pass(streamed[i].event(itemDone, raw))
		}
	}
}

// pass sends an event, or holds it until the model has said something.
func (a *answer) pass(e event) {
	if e.item != nil && e.item.hidden {
		return
	}
	a.round.held = append(a.round.held, e)
	// A delta counts as speech even if it names no item.
	if a.round.spoke || e.item != nil && !e.item.silent() || e.fields.Text("delta") != "" {
		a.release()
	} else if a.round.heldBytes += len(e.fields.String()); a.round.heldBytes > wire.MaxHeld {
		a.release()
	}
}

func (a *answer) release() {
	a.start()
	for _, e := range a.round.held {
		if e.item != nil {
			if !slices.Contains(a.shown, e.item) {
				a.shown = append(a.shown, e.item)
			}
			e.fields = e.fields.With("output_index", strconv.Itoa(slices.Index(a.shown, e.item)))
		}
		a.send(e.kind, e.fields)
	}
	a.round.spoke, a.round.held = true, a.round.held[:0]
}

func (a *answer) start() {
	if a.opening == nil {
		a.opening = a.response().With("status", `"in_progress"`).With("output", "[]").With("usage", "null").Without("incomplete_details")
		a.sendResponse("response.created", a.opening)
		a.sendResponse("response.in_progress", a.opening)
	}
}

// response returns the round's response as the client may know it, or one of ours.
func (a *answer) response() wire.Object {
	response := a.round.response
	if response == nil {
		response = a.opening
	}
	if response == nil {
		return wire.Members(fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":%d,"model":%s}`,
			rand.Text(), time.Now().Unix(), wire.Marshal(a.request.Model)))
	}
	if len(a.hidden) > 0 && response.Get("tools") != "" {
		tools := slices.DeleteFunc(response.Array("tools"), func(raw string) bool { return wire.Hides(a.hidden, wire.Members(raw).Text("name")) })
		response = response.With("tools", wire.Array(tools...))
	}
	// A stored response keeps the id by which the client can go on from it.
	if id := a.opening.Get("id"); id != "" && a.request.Fields.Get("store") == "false" {
		response = response.With("id", id)
	}
	return response
}

func (a *answer) sendResponse(kind string, response wire.Object) {
	a.send(kind, wire.Object{{Name: "response", Value: response.String()}})
}

func (a *answer) send(kind string, fields wire.Object) {
	if a.request.Stream {
		a.out.WriteString(wire.EventText(kind, fields.With("sequence_number", strconv.Itoa(a.sequence))))
		a.sequence++
	}
}

func (a *answer) flush() string {
	defer a.out.Reset()
	return a.out.String()
}

func (a *answer) Whole(body string) (string, error) {
	response, err := wire.ReadEvent(body, errNotResponse)
	switch {
	case response.Text("status") == "failed":
		return "", failure(response)
	case err != nil:
		return "", err
	case !isRun(response.Get("output")):
		return "", errNotResponse
	}
	a.round.body = body
	a.complete(response)
	return a.flush(), nil
}

func (a *answer) Say(text string, usage compact.Usage) string {
	a.Begin()
	said := fmt.Sprintf(`[{"id":"msg_%s","type":"message","status":"completed","role":"assistant","content":[{"type":"output_text","text":%s,"annotations":[]}]}]`,
		rand.Text(), wire.Marshal(text))
	counts := fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
		usage.Prompt, usage.Cached, usage.Output, usage.Prompt+usage.Output)
	a.complete(a.response().With("status", `"completed"`).With("output", said).With("usage", counts))
	return a.flush()
}

func (a *answer) Output() string {
	var output strings.Builder
	for _, it := range a.round.items {
		m := message(it.String())
		output.WriteString(m.Reasoning + m.FullText())
	}
	return output.String()
}

func (a *answer) End() wire.Round {
	return wire.Round{Message: message(output(a.round.items)), Usage: a.round.usage(), Complete: a.round.done, Capped: a.round.capped(a.request.OutputCap)}
}

// Echo includes the held items, which Finish will send.
func (a *answer) Echo() *conversation.Message {
	items := slices.Clone(a.shown)
	for _, e := range a.round.held {
		if e.item != nil && !slices.Contains(items, e.item) {
			items = append(items, e.item)
		}
	}
	return message(output(items))
}

func (a *answer) Finish() string {
	a.release()
	for _, it := range a.shown {
		if !it.done {
			it.fields, it.done = wire.Members(it.String()), true
			a.pass(it.event(itemDone, it.String()))
		}
	}
	response, status := a.response(), "completed"
	if response.Text("status") == "incomplete" {
		status = "incomplete"
	}
	response = response.With("status", wire.Marshal(status)).With("output", output(a.shown))
	switch {
	case a.request.Stream:
		a.sendResponse("response."+status, response)
		return a.flush()
	case a.round.body != "" && len(a.hidden) == 0 && slices.Equal(a.shown, a.round.items):
		return a.round.body
	default:
		return response.String()
	}
}

// Heartbeat is an event, since Codex does not count comments as traffic.
func (a *answer) Heartbeat() string {
	if a.opening == nil {
		a.start()
	} else {
		a.sendResponse("response.in_progress", a.opening)
	}
	return a.flush()
}

// Fail sends response.failed, whose error code Codex acts on.
func (a *answer) Fail(body string) string {
	e := wire.ReadError(body)
	e = e.With("code", wire.Marshal(cmp.Or(e.Text("code"), e.Text("type"), "server_error"))).Without("sequence_number")
	a.start()
	a.sendResponse("response.failed", a.opening.With("status", `"failed"`).With("error", e.String()).With("output", output(a.shown)))
	return a.flush()
}
