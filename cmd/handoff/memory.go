package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// boundGarbage has the collector run after about 32 MB of garbage, or a tenth
// of a larger heap. By default the heap may double, but ours is mostly text,
// which costs the collector nothing to scan.
func boundGarbage() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const garbage = 32 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(100, max(10, 100*garbage/(live[0].Value.Uint64()+1)))))
	// This is collected at the next cycle.
	runtime.AddCleanup(new(*byte), func(struct{}) { boundGarbage() }, struct{}{})
}
