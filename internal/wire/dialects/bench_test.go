package dialects_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// BenchmarkKnownHistory reads and splices 500 KB that the memo has seen: a tool
// loop with parallel calls.
func BenchmarkKnownHistory(b *testing.B) {
	for _, d := range dialects.All() {
		c := fake.Client{Dialect: fake.Dialect(d.Name()), Tools: []string{"read"}}
		c.Say("Read everything.")
		for step := range 100 {
			reply := fake.Message{Role: fake.Assistant, Text: "Reading on."}
			for call := range 2 {
				reply.Calls = append(reply.Calls, fake.ToolCall{ID: fmt.Sprint("call_", step, "_", call), Name: "read", Arguments: `{"path":"cart.go"}`})
			}
			c.History = append(c.History, reply)
			c.Answer(strings.Repeat(fmt.Sprintf("\ttotals[\"order %d\"] += item.Price\n", step), 60))
		}
		body := c.Body()
		b.Run(d.Name(), func(b *testing.B) {
			var memo wire.Memo
			var latest *wire.Request // as a session holds it
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				r, err := d.Parse(body, &memo)
				if err != nil {
					b.Fatal(err)
				}
				d.Encode(r, wire.Outgoing{Turn: true, Messages: r.Messages})
				runtime.KeepAlive(latest)
				latest = r
			}
		})
	}
}
