package fakemodel

import (
	"encoding/json"
	"maps"
	"strings"
)

// A Dialect is one model API.
type Dialect string

// The dialects, under the names that Handoff's settings give them.
const (
	Chat      Dialect = "chat"
	Messages  Dialect = "messages"
	Responses Dialect = "responses"
	// OllamaChat is Ollama's own API.
	OllamaChat Dialect = "ollama"
)

// Dialects returns all four.
func Dialects() []Dialect { return []Dialect{Chat, Messages, Responses, OllamaChat} }

// Path returns the dialect's route, with /v1 if it has that.
func (d Dialect) Path() string {
	if d == OllamaChat {
		return d.codec().route()
	}
	return "/v1" + d.codec().route()
}

func (d Dialect) streamType() string {
	if d == OllamaChat {
		return "application/x-ndjson"
	}
	return "text/event-stream"
}

// A codec is both ends of a dialect.
type codec interface {
	route() string
	countRoute() string

	// The server reads a request, and spells an answer whole or as events.
	read(body object, r *Request) error
	whole(answer) object
	events(answer) []string

	// The client spells a request, puts events together into the body of a reply
	// that was not streamed, and reads such a body.
	request(*Client) object
	assemble(events []object) (object, error)
	reply(body object) (Message, Usage)
}

func (d Dialect) codec() codec {
	return map[Dialect]codec{Chat: chat{}, Messages: messages{}, Responses: responses{}, OllamaChat: ollama{}}[d]
}

func (d Dialect) errorBody(message string) object {
	if d == OllamaChat {
		return object{"error": message}
	}
	body := object{"error": object{"type": "invalid_request_error", "message": message}}
	if d == Messages {
		body["type"] = "error"
	}
	return body
}

func (d Dialect) errorEvent(body object) string {
	if d == OllamaChat {
		return line(body)
	}
	if d != Chat {
		body = body.with(object{"type": "error"})
	}
	return event(body)
}

// event spells a server-sent event, named after its type if it has one.
func event(data object) string {
	if name := data.text("type"); name != "" {
		return "event: " + name + "\ndata: " + marshal(data) + "\n\n"
	}
	return "data: " + marshal(data) + "\n\n"
}

func isTextDelta(event string) bool {
	if text := decode(event).object("message").text("content"); text != "" {
		return true
	}
	return strings.Contains(event, `"delta":{"content":"`) || strings.Contains(event, `"text_delta"`) || strings.Contains(event, `output_text.delta"`)
}

// An object is JSON. Its getters give the zero value for what is not there.
type object map[string]any

// decode returns nil for anything but a JSON object.
func decode(text string) (o object) {
	if json.Unmarshal([]byte(text), &o) != nil {
		return nil
	}
	return o
}

func marshal(v any) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err) // only objects, lists and scalars get here
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func (o object) text(key string) string {
	s, _ := o[key].(string)
	return s
}

func (o object) number(key string) int {
	n, _ := o[key].(float64)
	return int(n)
}

func (o object) object(key string) object {
	if decoded, ok := o[key].(map[string]any); ok {
		return decoded
	}
	built, _ := o[key].(object)
	return built
}

func (o object) list(key string) []object {
	list, _ := o[key].([]object)
	decoded, _ := o[key].([]any)
	for _, item := range decoded {
		m, _ := item.(map[string]any)
		list = append(list, m)
	}
	return list
}

func (o object) with(fields object) object {
	merged := object{}
	maps.Copy(merged, o)
	maps.Copy(merged, fields)
	return merged
}

func (o object) without(key string) object {
	rest := maps.Clone(o)
	delete(rest, key)
	return rest
}

// extend adds to a field that arrives in pieces.
func (o object) extend(key, piece string) { o[key] = o.text(key) + piece }

const imagePrefix = "data:image/png;base64,"

// content reads a field that is a string or a list of text and image parts.
func (o object) content(key string) (m Message) {
	m.Text = o.text(key)
	for _, part := range o.list(key) {
		m.add(part)
	}
	return m
}

func (m *Message) add(part object) {
	m.Text += part.text("text")
	if image := part.object("source").text("data") + part.text("image_url") + part.object("image_url").text("url"); image != "" {
		m.Images = append(m.Images, strings.TrimPrefix(image, imagePrefix))
	}
}

func roleOf(o object) string {
	if o.text("role") == "developer" {
		return System
	}
	return o.text("role")
}

func schema() object {
	return object{"type": "object", "properties": object{"path": object{"type": "string"}}}
}
