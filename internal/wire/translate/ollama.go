package translate

import (
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/ollama"
)

// This file has what the bridges to and from Ollama's /api/chat share.

// ollamaOptions are the sampling controls that have one name among a Chat
// server's fields and Ollama's options.
var ollamaOptions = []string{
	"temperature", "top_p", "top_k", "min_p", "typical_p", "seed", "stop",
	"frequency_penalty", "presence_penalty", "repeat_penalty", "repeat_last_n",
}

// Sized returns a bridge from a client's dialect to Ollama's, where it has the model
// run with a window, and refuse a prompt that does not fit in place of cutting it.
// Thinks says whether the model can reason: Ollama refuses to ask one that cannot.
func Sized(client string, window int, thinks bool) Bridge {
	last := sizing{window, thinks}
	if first := Between(client, ollama.Name); first != nil {
		return chain{first, last}
	}
	return last
}

type sizing struct {
	window int
	thinks bool
}

func (s sizing) Request(body string) (_ string, dropped []string, _ error) {
	fields, err := wire.SplitObject(body)
	if err != nil {
		return "", nil, err
	}
	if think := fields.Get("think"); !s.thinks && think != "" && think != "false" {
		fields, dropped = fields.Without("think"), []string{"reasoning"}
	}
	options := fields.Object("options").With("num_ctx", strconv.Itoa(s.window))
	return fields.With("options", options.String()).With("truncate", "false").String(), dropped, nil
}

func (sizing) Reply(*http.Response) {}

// ollamaArguments spells a call's arguments as an object, which is all that
// Ollama and its clients read. Other text is kept as that object's one member.
func ollamaArguments(text string) string {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return "{}"
	case text[0] == '{' && wire.Check(text) == nil:
		return wire.Compact(text)
	}
	return `{"arguments":` + wire.Marshal(text) + "}"
}

// namesBeyond returns the names of the members that have a value and are in none of the lists.
func namesBeyond(o wire.Object, lists ...[]string) []string {
	var names []string
	for _, m := range o.Without(slices.Concat(lists...)...) {
		if m.Value != "null" {
			names = append(names, m.Name)
		}
	}
	return names
}

// withText sets a member to a raw string, unless that is absent or empty.
func withText(o wire.Object, name, raw string) wire.Object {
	if !wire.IsString(raw) || raw == `""` {
		return o
	}
	return o.With(name, raw)
}

// rewriteWhole replaces a response's body by what change makes of all of it.
func rewriteWhole(resp *http.Response, change func(body string) (string, error)) {
	rewriteLive(resp, "application/json", func(r io.Reader) iter.Seq2[string, error] {
		return func(yield func(string, error) bool) {
			body, err := io.ReadAll(r)
			if err != nil {
				yield("", err)
				return
			}
			yield(change(string(body)))
		}
	})
}

// rewriteLive replaces a response's body by pieces, each made when it is read.
func rewriteLive(resp *http.Response, contentType string, pieces func(io.Reader) iter.Seq2[string, error]) {
	next, stop := iter.Pull2(pieces(http.MaxBytesReader(nil, resp.Body, wire.MaxBody)))
	resp.Body, resp.ContentLength = &pulledBody{source: resp.Body, next: next, stop: stop}, -1
	resp.Header.Del("Content-Length")
	resp.Header.Set("Content-Type", contentType)
}
