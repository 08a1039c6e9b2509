//go:build linux

package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
)

// BenchmarkTranslation sends each turn of a 500 KB history through two gateways,
// one of them to a server that speaks only Chat Completions.
func BenchmarkTranslation(b *testing.B) {
	for _, d := range []fakemodel.Dialect{fakemodel.Messages, fakemodel.Responses} {
		b.Run(string(d), func(tb *testing.B) {
			native, translated := newBench(tb), newBench(tb)
			native.upstream, translated.upstream = cannedServer(tb, d), cannedServer(tb, fakemodel.Chat)
			for _, gateway := range []*bench{native, translated} {
				gateway.start()
				defer gateway.stop()
			}
			var plain, crossed []time.Duration
			var t *talk
			for turn := 0; tb.Loop(); turn++ {
				if turn%50 == 0 { // start again before the history has grown by much
					t = newTalk(turn, 500)
				}
				body := t.grow().bodyIn(d)
				direct := timePost(tb, native.upstream+d.Path(), body)
				plain = append(plain, timePost(tb, native.url+d.Path(), body)-direct)
				crossed = append(crossed, timePost(tb, translated.url+d.Path(), body)-direct)
			}
			for name, added := range map[string][]time.Duration{"native-ms": plain, "translated-ms": crossed} {
				slices.Sort(added)
				tb.ReportMetric(float64(added[len(added)/2].Microseconds())/1000, name)
			}
			tb.ReportMetric(0, "ns/op")
		})
	}
}

// bodyIn spells the talk with content blocks, as agents do.
func (t *talk) bodyIn(d fakemodel.Dialect) []byte {
	list, kind := "messages", "text"
	if d == fakemodel.Responses {
		list, kind = "input", "input_text"
	}
	var messages []string
	for _, raw := range t.messages {
		m := wire.Members(raw)
		if m.Text("role") == "user" {
			m = m.With("content", `[{"type":"`+kind+`","text":`+m.Get("content")+"}]")
		}
		messages = append(messages, m.String())
	}
	return []byte(`{"model":"m","stream":true,"` + list + `":` + wire.Array(messages...) + "}")
}

// cannedServer speaks one dialect, and streams "ok" without parsing the request.
func cannedServer(b *testing.B, d fakemodel.Dialect) (url string) {
	client := fakemodel.Client{Dialect: d, Stream: true}
	client.Say("Hello.")
	reply := httptest.NewRecorder()
	model := fakemodel.New(fakemodel.Options{Turn: func(*fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "ok", Prompt: 200_000} }})
	model.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, d.Path(), strings.NewReader(client.Body())))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.URL.Path != d.Path() {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(reply.Body.Bytes())
	}))
	b.Cleanup(server.Close)
	return server.URL
}

func timePost(b *testing.B, url string, body []byte) time.Duration {
	began := time.Now()
	resp, err := http.Post(url, "application/json", bytes.NewReader(body))
	if err != nil {
		b.Fatal(err)
	}
	defer resp.Body.Close()
	if reply, _ := io.ReadAll(resp.Body); !bytes.Contains(reply, []byte("output_tokens")) {
		b.Fatalf("HTTP %d: %s", resp.StatusCode, reply)
	}
	return time.Since(began)
}
