package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/wire"
)

type object = map[string]any

// A standIn sits between the gateway and the server. It has the server read
// each turn, and answers with the recorded reply. All else passes through.
type standIn struct {
	upstream *url.URL
	out      folder
	report   *report

	recorded  atomic.Pointer[conversation.Message]
	summaries atomic.Int64
}

func (s *standIn) proxy() *httputil.ReverseProxy {
	return &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(s.upstream)
			p.Out.Header.Del("Accept-Encoding")
			p.Out.Close = true // llama-server drops a connection after a stream, unannounced
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			http.Error(w, err.Error(), http.StatusBadGateway)
		},
	}
}

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	proxy := s.proxy()
	if r.URL.Path == chat.Path() {
		body, err := io.ReadAll(r.Body)
		if r.Header.Get(route.PurposeHeader) != "" {
			proxy.ModifyResponse = s.keepSummary(body) //nolint:bodyclose // The proxy closes it.
		} else if err == nil {
			proxy.ModifyResponse = s.substitute
			body, err = amend(body, object{"max_tokens": 1, "max_completion_tokens": nil})
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	proxy.ServeHTTP(w, r)
}

// substitute puts the recorded reply in place of the server's one token.
func (s *standIn) substitute(resp *http.Response) error {
	if resp.StatusCode != http.StatusOK {
		s.report.refusal(resp.StatusCode)
		return nil
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	body, err = amend(body, object{"choices": choices(s.recorded.Load())})
	resp.Header.Del("Content-Length")
	resp.Body, resp.ContentLength = io.NopCloser(bytes.NewReader(body)), -1
	return err
}

func choices(reply *conversation.Message) []object {
	finish := "stop"
	if len(reply.Calls) > 0 {
		finish = "tool_calls"
	}
	return []object{{"index": 0, "message": json.RawMessage(reply.Raw), "finish_reason": finish}}
}

// keepSummary saves a summary request, and its reply once that has streamed by.
func (s *standIn) keepSummary(request []byte) func(*http.Response) error {
	name := fmt.Sprintf("call-%02d", s.summaries.Add(1))
	return func(resp *http.Response) error {
		stream, seen := resp.Body, new(bytes.Buffer)
		resp.Body = &watchedBody{Reader: io.TeeReader(stream, seen), close: func() error {
			whole := &http.Response{StatusCode: resp.StatusCode, Header: resp.Header, Body: io.NopCloser(bytes.NewReader(seen.Bytes()))}
			text := seen.String() // unless it is a finished reply
			if round, err := wire.ReadRound(whole, chat.NewAnswer(chat.Blank(""), nil), wire.Limit{}, func(string) {}); err == nil {
				if text = round.FullText(); round.Reasoning != "" {
					text = "<think>\n" + round.Reasoning + "\n</think>\n" + text
				}
			}
			return errors.Join(stream.Close(), s.out.write(name+".md", strings.TrimSpace(text)+"\n"))
		}}
		return s.out.write(name+".json", string(request))
	}
}

type watchedBody struct {
	io.Reader
	close func() error
}

func (b *watchedBody) Close() error { return b.close() }

// amend sets fields of a JSON object, and removes those set to nil.
func amend(body []byte, changes object) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	amended := object{}
	for name, value := range fields {
		amended[name] = value
	}
	for name, value := range changes {
		if amended[name] = value; value == nil {
			delete(amended, name)
		}
	}
	return json.Marshal(amended)
}
