package translate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// A toOllama carries a Chat request to /api/chat.
type toOllama struct {
	stream, wantsUsage bool
}

var (
	// carriedToOllama are the fields that Request reads, besides the options.
	carriedToOllama = []string{
		"model", "messages", "tools", "tool_choice", "stream", "stream_options", "max_tokens", "max_completion_tokens",
		"response_format", "reasoning_effort", "reasoning", "thinking", "enable_thinking", "chat_template_kwargs",
		"keep_alive", "n",
	}
	// hostedOnly are the fields that mean something only to a service's accounts and caches.
	hostedOnly = []string{"user", "store", "metadata", "service_tier", "safety_identifier", "prompt_cache_key", "prompt_cache_retention"}
)

func (b *toOllama) Request(body string) (string, []string, error) {
	in, err := wire.SplitObject(body)
	if err != nil {
		return "", nil, err
	}
	if in.Count("n") > 1 {
		return "", nil, errors.New(`"n" cannot be over 1 on Ollama`)
	}
	messages, err := messagesToOllama(in.Array("messages"))
	if err != nil {
		return "", nil, err
	}
	b.stream = in.Get("stream") == "true"
	b.wantsUsage = in.Object("stream_options").Get("include_usage") == "true"
	if in.Get("parallel_tool_calls") == "true" { // as Ollama always allows
		in = in.Without("parallel_tool_calls")
	}
	dropped := namesBeyond(in, carriedToOllama, ollamaOptions, hostedOnly)

	out := in.Only("model", "tools", "keep_alive").With("stream", strconv.FormatBool(b.stream))
	switch in.Get("tool_choice") {
	case "", `"auto"`:
	case `"none"`:
		out = out.Without("tools")
	default: // Ollama's /v1 ignores it too
		dropped = append(dropped, "tool_choice")
	}
	switch format := in.Object("response_format"); format.Text("type") {
	case "json_object", "json_schema":
		out = out.With("format", cmp.Or(format.Object("json_schema").Get("schema"), `"json"`))
	}
	if think := thinkOf(in); think != "" {
		out = out.With("think", think)
	}
	return out.With("options", optionsOf(in).String()).With("messages", wire.Array(messages...)).String(), dropped, nil
}

// optionsOf returns the sampling controls of a Chat request as Ollama's options.
func optionsOf(in wire.Object) wire.Object {
	options := in.Only(in.Has(ollamaOptions...)...)
	if stop := in.Get("stop"); wire.IsString(stop) {
		options = options.With("stop", wire.Array(stop))
	}
	if limit := cmp.Or(in.Count("max_completion_tokens"), in.Count("max_tokens")); limit > 0 {
		options = options.With("num_predict", strconv.Itoa(limit))
	}
	return options
}

// thinkOf returns what a Chat request's switches for reasoning come to, as
// Ollama's raw "think", or "" if it sets none.
func thinkOf(in wire.Object) string {
	reasoning := in.Object("reasoning")
	enabled := cmp.Or(in.Object("chat_template_kwargs").Get("enable_thinking"), in.Get("enable_thinking"), reasoning.Get("enabled"))
	effort := cmp.Or(in.Text("reasoning_effort"), reasoning.Text("effort"))
	switch thinking := in.Object("thinking").Text("type"); {
	case enabled == "false" || effort == "none" || thinking == "disabled":
		return "false"
	case effort == "minimal" || effort == "low":
		return `"low"`
	case effort == "medium":
		return `"medium"`
	case effort != "":
		return `"high"`
	case enabled == "true" || thinking != "":
		return "true"
	}
	return ""
}

func messagesToOllama(messages []string) ([]string, error) {
	out := make([]string, len(messages))
	called := map[string]string{} // raw names by id; templates show a result under its tool's name
	for i, raw := range messages {
		in := wire.Members(raw)
		text, images, err := contentToOllama(cmp.Or(in.Get("content"), in.Get("refusal")))
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
		role := in.Text("role")
		if role == "developer" {
			role = "system"
		}
		m := wire.Object{}.With("role", wire.Marshal(role)).With("content", text)
		m = withText(m, "thinking", cmp.Or(in.Get("reasoning"), in.Get("reasoning_content")))
		if len(images) > 0 {
			m = m.With("images", wire.Array(images...))
		}
		calls := in.Array("tool_calls")
		for j, raw := range calls {
			call := wire.Members(raw)
			f := call.Object("function")
			if f == nil {
				return nil, fmt.Errorf("message %d: only calls of functions can be sent to Ollama", i)
			}
			called[call.Text("id")] = f.Get("name")
			calls[j] = ollamaCall(call.Text("id"), j, f.Text("name"), wire.Arguments(f.Get("arguments")))
		}
		if len(calls) > 0 {
			m = m.With("tool_calls", wire.Array(calls...))
		}
		if role == "tool" {
			m = withText(m, "tool_name", cmp.Or(called[in.Text("tool_call_id")], in.Get("name")))
			m = withText(m, "tool_call_id", in.Get("tool_call_id"))
		}
		out[i] = m.String()
	}
	return out, nil
}

// ollamaCall spells a tool call. The id may be empty.
func ollamaCall(id string, index int, name, arguments string) string {
	function := fmt.Sprintf(`{"index":%d,"name":%s,"arguments":%s}`, index, wire.Marshal(name), ollamaArguments(arguments))
	return withText(nil, "id", wire.Marshal(id)).With("function", function).String()
}

// contentToOllama returns a Chat message's text and images as raw strings.
func contentToOllama(content string) (text string, images []string, err error) {
	if wire.IsString(content) {
		return content, nil, nil
	}
	var texts []string
	for _, raw := range wire.Elements(content) {
		switch part := wire.Members(raw); part.Text("type") {
		case "text", "refusal":
			texts = append(texts, part.Text(part.Text("type")))
		case "image_url":
			url := cmp.Or(part.Object("image_url").Text("url"), part.Text("image_url"))
			_, data, ok := strings.Cut(url, ";base64,")
			if !ok || !strings.HasPrefix(url, "data:") {
				return "", nil, errors.New(`an "image_url" must be a base64 data URL, since Ollama fetches none`)
			}
			images = append(images, wire.Marshal(data))
		default:
			return "", nil, errors.New(`only "text" and "image_url" parts can be sent to Ollama`)
		}
	}
	return wire.Marshal(strings.Join(texts, "\n\n")), images, nil
}
