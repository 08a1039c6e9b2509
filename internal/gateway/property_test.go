package gateway

import (
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

var seeds = flag.Uint64("seeds", 9, "how many random conversations to run")

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

var lines = []string{"The cart keeps a total for each order.\n", "if (total[i] != sum(rows)) { return -1; }\n", "购物车保存每个订单的总额。\n", "Итог заказа не совпадает.\n"}

func randomText(random *rand.Rand, line string) string {
	return fmt.Sprint("Item ", random.IntN(1e6), ": ") + strings.Repeat(line, pick(random, 1, 1, 10, 30, 30, 60, 60, 100, 600)) + "end"
}

// unruly returns a model that draws its replies from the seed and the request's shape.
func unruly(seed uint64, o fake.Options) fake.Options {
	randomFor := func(r *fake.Request) *rand.Rand {
		return rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE(fmt.Append(nil, len(r.Messages), r.Last().Role, len(r.Last().Text))))))
	}
	o.Turn = func(r *fake.Request) fake.Reply {
		random, read := randomFor(r), fake.ToolCall{Name: "read", Arguments: `{"path":"src/cart.go"}`}
		calls := pick(random, [][]fake.ToolCall{nil, nil, {read}, {read}, {read, read, read}, {search}, {read, search}}...)
		return fake.Reply{Text: "So. " + strings.Repeat("It adds up. ", pick(random, 0, 3, 60)) + "Next.", Calls: calls}
	}
	o.Summary = func(r *fake.Request) fake.Reply {
		valid := fake.Reply{Text: fake.ValidSummary}
		return pick(randomFor(r), valid, valid, valid, fake.Reply{}, fake.Reply{Text: "Sure!"}, fake.Reply{Calls: []fake.ToolCall{search}},
			fake.Reply{Text: fake.ValidSummary + strings.Repeat("- And more.\n", 3000)}, fake.Reply{Status: http.StatusBadRequest})
	}
	return o
}

func TestRandomConversations(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			r := newRig(t, fake.Dialects()[int(seed)%len(fake.Dialects())], unruly(seed, fake.Options{
				Flavour: fake.Flavour(random.IntN(int(fake.Opaque))), Window: pick(random, 8, 8, 12, 16) << 10, Thinking: pick(random, true, false),
			}), "")
			c := r.client()
			c.Cap = pick(random, 0, 2000, 32000)
			// A sudden change of script can outrun the meter, and the retry may then shorten
			// a result again. The client must not notice.
			scripts, overflows := []string{pick(random, lines...)}, 0
			if seed%4 == 3 {
				scripts, overflows = lines, 3
			}
			for range 30 {
				c.Stream = pick(random, true, false)
				c.next(randomText(random, pick(random, scripts...)))
				c.send()
			}
			r.checkCalls(overflows)
			c.checkExport()
			equal(t, "sessions", r.sessionCount(), 1)
			if moves, handoffs := r.prefixMoves(), len(c.handoffs()); handoffs == 0 || moves > handoffs+overflows {
				t.Errorf("the prefix moved %d times for %d handoffs", moves, handoffs)
			}
		})
	}
}
