package translate

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// A fromOllama carries a request for /api/chat to a Chat server.
type fromOllama struct{ model string }

var (
	// carriedFromOllama are the fields that Request reads.
	carriedFromOllama = []string{"model", "messages", "tools", "stream", "format", "think", "options"}
	// ollamaLoading are the fields and options that say how Ollama is to run a model, and not what to answer.
	ollamaLoading = []string{"keep_alive", "truncate", "shift", "num_ctx", "num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap"}
)

func (b *fromOllama) Request(body string) (string, []string, error) {
	in, err := wire.SplitObject(body)
	if err != nil {
		return "", nil, err
	}
	messages, err := messagesFromOllama(in.Array("messages"))
	if err != nil {
		return "", nil, err
	}
	b.model = in.Text("model")
	options := in.Object("options")
	dropped := namesBeyond(in, carriedFromOllama, wire.PrivacyFields, ollamaLoading)
	for _, name := range namesBeyond(options, ollamaOptions, ollamaLoading, []string{"num_predict"}) {
		dropped = append(dropped, "options."+name)
	}

	out := slices.Concat(in.Only("model"), in.Only(in.Has(wire.PrivacyFields...)...), options.Only(options.Has(ollamaOptions...)...))
	if limit := options.Count("num_predict"); limit > 0 {
		out = out.With("max_tokens", strconv.Itoa(limit))
	}
	if in.Get("stream") != "false" {
		out = out.With("stream", "true").With("stream_options", `{"include_usage":true}`)
	}
	switch format := in.Get("format"); {
	case format == `"json"`:
		out = out.With("response_format", `{"type":"json_object"}`)
	case in.Object("format") != nil:
		out = out.With("response_format", `{"type":"json_schema","json_schema":{"name":"response","schema":`+format+"}}")
	}
	switch think := in.Get("think"); {
	case wire.IsString(think):
		out = out.With("reasoning_effort", think)
	case think != "": // Chat has no switch that every server takes
		dropped = append(dropped, "think")
	}
	if tools := in.Array("tools"); len(tools) > 0 {
		for i, raw := range tools {
			tools[i] = wire.Members(raw).With("type", `"function"`).String() // Ollama lets clients leave it out
		}
		out = out.With("tools", wire.Array(tools...))
	}
	return out.With("messages", wire.Array(messages...)).String(), dropped, nil
}

func messagesFromOllama(messages []string) ([]string, error) {
	var (
		out, shown []string // shown are images in results, which Chat takes only from the user
		calls      ollamaCalls
	)
	show := func() {
		if len(shown) > 0 {
			out, shown = append(out, `{"role":"user","content":`+wire.Array(shown...)+"}"), nil
		}
	}
	for i, raw := range messages {
		in := wire.Members(raw)
		images, err := imagesFromOllama(in.Array("images"))
		if err != nil {
			return nil, fmt.Errorf("message %d: %w", i, err)
		}
		role, content := strings.ToLower(in.Text("role")), cmp.Or(in.Get("content"), `""`)
		if role == "tool" {
			if id, ok := calls.answer(in); ok {
				out = append(out, fmt.Sprintf(`{"role":"tool","tool_call_id":%s,"content":%s}`, wire.Marshal(id), content))
				shown = append(shown, images...)
				continue
			}
			role = "user" // Chat servers refuse a result that answers no call
		}
		show()
		if len(images) > 0 {
			content = wire.Array(append(images, `{"type":"text","text":`+content+"}")...)
		}
		m := wire.Object{}.With("role", wire.Marshal(role)).With("content", content)
		m = withText(m, "reasoning_content", in.Get("thinking"))
		if made := calls.make(in.Array("tool_calls")); len(made) > 0 {
			m = m.With("tool_calls", wire.Array(made...))
		}
		out = append(out, m.String())
	}
	show()
	return out, nil
}

// ollamaCalls pairs results with calls, for which Ollama needs no ids.
type ollamaCalls struct {
	count int
	open  []openOllamaCall // those of the last message that have no result yet
}

type openOllamaCall struct{ id, name string }

// make spells a message's calls as Chat. One without an id is named by its place
// in the conversation, so that a prefix always comes out the same.
func (c *ollamaCalls) make(calls []string) []string {
	c.open = nil
	for i, raw := range calls {
		call := wire.Members(raw)
		c.count++
		id := cmp.Or(call.Text("id"), fmt.Sprintf("call%05d", c.count)) // Mistral's templates want nine letters and digits
		c.open = append(c.open, openOllamaCall{id, call.Object("function").Text("name")})
		calls[i] = chatCallOf(id, call).String()
	}
	return calls
}

// answer returns the id of a result's call: the open one with its id, or else
// the first with its tool's name, or else the first.
func (c *ollamaCalls) answer(result wire.Object) (id string, ok bool) {
	if len(c.open) == 0 {
		return "", false
	}
	i := slices.IndexFunc(c.open, func(call openOllamaCall) bool { return call.id == result.Text("tool_call_id") })
	if i < 0 {
		i = max(0, slices.IndexFunc(c.open, func(call openOllamaCall) bool { return call.name == result.Text("tool_name") }))
	}
	id = c.open[i].id
	c.open = slices.Delete(c.open, i, i+1)
	return id, true
}

// imagesFromOllama spells bare base64 as Chat's parts, which must name a media type.
func imagesFromOllama(images []string) ([]string, error) {
	const telling = 24 // enough characters for any image format's signature
	for i, raw := range images {
		data := wire.Unquote(raw)
		start, _ := base64.StdEncoding.DecodeString(data[:min(len(data), telling)]) // what is not base64 is no image
		media := http.DetectContentType(start)
		if !strings.HasPrefix(media, "image/") {
			return nil, fmt.Errorf(`entry %d of "images" is not an image in base64`, i)
		}
		images[i] = `{"type":"image_url","image_url":{"url":` + wire.Marshal("data:"+media+";base64,"+data) + "}}"
	}
	return images, nil
}
