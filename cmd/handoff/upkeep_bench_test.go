//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// chores are the commands that BenchmarkUpkeep times, each on a fresh copy of an archive.
var chores = []struct{ command, stdin string }{
	{command: "backup saved"},
	{command: "prune --older-than 30d"},
	{command: "redact", stdin: oldSecret},
}

// BenchmarkUpkeep runs each chore beside a gateway that is answering turns. It needs 5 GB of disk.
func BenchmarkUpkeep(tb *testing.B) {
	for _, megabytes := range []int{100, 1000} {
		tb.Run(fmt.Sprint(megabytes, "MB"), func(tb *testing.B) {
			b := newBench(tb)
			source := b.data
			b.check(archive{sessions: megabytes * 18 / 10, events: 100, eventBytes: 5000}.write(b.Context(), source))
			for _, chore := range chores {
				args := strings.Fields(chore.command)
				tb.Run(args[0], func(tb *testing.B) {
					b := &bench{B: tb, program: b.program, upstream: b.upstream, data: tb.TempDir()}
					b.check(os.CopyFS(b.data, os.DirFS(source)))
					b.settle()
					cmd := exec.Command(b.program, append(args, "--data", b.data)...)
					cmd.Dir, cmd.Stdin = tb.TempDir(), strings.NewReader(chore.stdin)
					b.besideTurns(cmd)
				})
			}
		})
	}
}

// settle waits until the store is on the disk, so that the chore does not pay for copying it.
func (b *bench) settle() {
	for _, name := range []string{"handoff.db", "index.db"} {
		f, err := os.Open(filepath.Join(b.data, name))
		b.check(err)
		b.check(f.Sync())
		info, err := f.Stat()
		b.check(err)
		b.check(f.Close())
		b.ReportMetric(float64(info.Size())/1e6, name+"-MB")
	}
}

// besideTurns runs a command while one client takes a turn every 50 ms.
func (b *bench) besideTurns(cmd *exec.Cmd) {
	b.start()
	defer b.stop()
	t := newTalk(0, 50)
	b.post(b.url, t.body())

	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	began := time.Now()
	b.check(cmd.Start())
	var worst time.Duration
	var peak float64
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for turn := 1; ; turn++ {
			if turn%50 == 0 { // start again before the history has grown by much
				t = newTalk(turn, 50)
			}
			worst = max(worst, b.post(b.url, t.grow().body()))
			// The figure that Wait gives would include this process's own memory.
			peak = max(peak, statusMegabytes(cmd, "VmHWM"))
			select {
			case <-stop:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	err := cmd.Wait()
	took := time.Since(began)
	close(stop)
	if <-stopped; err != nil {
		b.Fatalf("%v\n%s", err, &stderr)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(b.megabytes("VmHWM"), "gateway-peak-MB")
	b.ReportMetric(float64(worst.Milliseconds()), "worst-turn-ms")
}
