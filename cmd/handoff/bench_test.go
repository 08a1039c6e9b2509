//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// These benchmarks measure the real program, in a process of its own.

type bench struct {
	*testing.B
	program, data, upstream string
	process                 *exec.Cmd
	url                     string
	thinking                atomic.Int64 // how long the server takes to answer
}

// newBench builds the program, and starts a server that answers without reading.
func newBench(b *testing.B) *bench {
	result := &bench{B: b, program: filepath.Join(b.TempDir(), "handoff"), data: b.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.Method == http.MethodPost {
			time.Sleep(time.Duration(result.thinking.Load()))
			streamText(w, "ok", `"stop"`)
		}
	}))
	b.Cleanup(server.Close)
	result.upstream = server.URL
	if out, err := exec.Command("go", "build", "-o", result.program, ".").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	return result
}

func (b *bench) check(err error) {
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) start() {
	b.process = exec.Command(b.program, "serve", "--data", b.data, "--upstream", b.upstream, "--listen", "127.0.0.1:0", "--window", "10000000")
	var err error
	b.url, err = startGateway(b.process)
	b.check(err)
}

func (b *bench) stop() {
	b.check(b.process.Process.Signal(os.Interrupt))
	b.check(b.process.Wait())
}

// megabytes reads a line of the gateway's status, such as VmRSS.
func (b *bench) megabytes(field string) float64 {
	mb := statusMegabytes(b.process, field)
	if mb == 0 {
		b.Fatalf("the gateway has no %s", field)
	}
	return mb
}

// statusMegabytes returns 0 for a process that has ended.
func statusMegabytes(cmd *exec.Cmd, field string) (mb float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), field+":")
	_, _ = fmt.Sscan(rest, &mb)
	return mb / 1024
}

func (b *bench) post(url string, body []byte) time.Duration {
	began := time.Now()
	resp, err := http.Post(url+"/v1/chat/completions", "application/json", bytes.NewReader(body))
	if err != nil {
		b.Error(err)
		return 0
	}
	defer resp.Body.Close()
	if reply, _ := io.ReadAll(resp.Body); !bytes.Contains(reply, []byte("[DONE]")) {
		b.Errorf("HTTP %d: %s", resp.StatusCode, reply)
	}
	return time.Since(began)
}

// A talk is a conversation that grows by about 2.5 KB a turn.
type talk struct {
	random   *rand.Rand
	messages []string
	bytes    int // of text
}

func newTalk(seed, kilobytes int) *talk {
	t := &talk{random: rand.New(rand.NewPCG(uint64(seed), 0))}
	for t.bytes < kilobytes*1000 {
		t.grow()
	}
	return t
}

func (t *talk) grow() *talk {
	var text strings.Builder
	words := rand.NewZipf(t.random, 1.2, 2, 50_000)
	for size := 200 + t.random.IntN(4600); text.Len() < size; {
		fmt.Fprintf(&text, "word%x = word%x(\"word%x\", word%x)\n", words.Uint64(), words.Uint64(), words.Uint64(), words.Uint64())
	}
	if t.messages != nil {
		t.messages = append(t.messages, `{"role":"assistant","content":"ok"}`)
	}
	t.messages, t.bytes = append(t.messages, `{"role":"user","content":`+wire.Marshal(text.String())+"}"), t.bytes+text.Len()
	return t
}

func (t *talk) body() []byte {
	return []byte(`{"model":"m","stream":true,"messages":` + wire.Array(t.messages...) + "}")
}

func BenchmarkAddedLatency(b *testing.B) {
	for _, kilobytes := range []int{50, 500, 5000} {
		b.Run(fmt.Sprint(kilobytes, "KB"), func(tb *testing.B) {
			b := newBench(tb)
			b.start()
			defer b.stop()
			var added []time.Duration
			var t *talk
			for turn := 0; tb.Loop(); turn++ {
				if turn%(kilobytes/10) == 0 { // start again before the history has grown by much
					t = newTalk(turn, kilobytes)
					b.post(b.url, t.body())
				}
				body := t.grow().body()
				added = append(added, b.post(b.url, body)-b.post(b.upstream, body))
			}
			slices.Sort(added)
			b.ReportMetric(float64(added[len(added)/2].Microseconds())/1000, "median-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkManySessions takes some minutes, most of them waiting for memory to return.
func BenchmarkManySessions(tb *testing.B) {
	b := newBench(tb)
	b.start()
	b.ReportMetric(b.megabytes("VmRSS"), "idle-MB")
	const sessions, turns = 200, 5
	var talks []*talk
	for n := range sessions {
		talks = append(talks, newTalk(n, 500))
	}
	b.thinking.Store(int64(3 * time.Second)) // so that all the requests are open at once
	var clients sync.WaitGroup
	for _, t := range talks {
		clients.Go(func() {
			for turn := range turns {
				time.Sleep(time.Duration(min(turn, 1)) * 40 * time.Second)
				b.post(b.url, t.grow().body())
			}
		})
	}
	clients.Wait()
	for deadline := time.Now().Add(5 * time.Minute); b.megabytes("VmRSS") > 40 && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	b.ReportMetric(b.megabytes("VmHWM"), "peak-MB")
	b.ReportMetric(b.megabytes("VmRSS"), "idle-again-MB")
	b.ReportMetric(b.megabytes("RssFile"), "of-it-program-MB")
	b.stop()

	var stored, text int64
	for _, t := range talks {
		text += int64(t.bytes)
	}
	b.check(filepath.WalkDir(b.data, func(_ string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		stored += info.Size()
		return err
	}))
	b.ReportMetric(float64(stored)/float64(text), "stored/text")
	b.ReportMetric(0, "ns/op")
}

func BenchmarkStartOnAGigabyte(tb *testing.B) {
	b := newBench(tb)
	st, err := store.Open(b.Context(), b.data, dialects.Read)
	b.check(err)
	message := chat.Dialect{}.Write(conversation.Content{Role: conversation.User, Text: strings.Repeat("Some text. ", 950)})
	for range 1000 {
		change := store.Change{Create: &store.Session{ID: store.NewID(), Source: store.SourceImport}}
		for range 100 {
			change.Events = append(change.Events, conversation.NewEvent(conversation.KindMessage, message))
		}
		new(conversation.Log).Number(change.Events...)
		b.check(st.Append(b.Context(), change.Create.ID, change))
	}
	b.check(st.Close())
	for turn := 0; tb.Loop(); turn++ {
		b.start()
		b.post(b.url, newTalk(turn, 5).body())
		b.StopTimer()
		b.stop()
		b.StartTimer()
	}
}
