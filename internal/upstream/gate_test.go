package upstream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/compact"
)

// A job is a turn or a summary. Its times are in seconds; 0 is never for
// awaited and quit.
type job struct {
	summary                     bool
	arrive, work, awaited, quit int
	left                        int // when the waiting request gives up
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// run plays a job against the gate, calling work each time it is admitted.
func (j job) run(ctx context.Context, s *Server, work func(context.Context) error) error {
	demand := new(compact.Demand)
	waiting, leave := context.WithCancel(ctx)
	defer leave()
	if j.left > 0 {
		defer time.AfterFunc(seconds(j.left), leave).Stop()
	}
	if j.awaited > 0 {
		defer time.AfterFunc(seconds(j.awaited), func() { _ = demand.Await(waiting, nil) }).Stop()
	}
	if j.quit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, seconds(j.quit))
		defer cancel()
	}
	time.Sleep(seconds(j.arrive))
	if j.summary {
		return s.Summary(ctx, demand, work)
	}
	done, err := s.Admit(ctx)
	if err != nil {
		return err
	}
	defer done()
	defer done() // a second call is harmless
	return work(ctx)
}

// busy works for the job's time, and takes a second to stop when cancelled.
func (j job) busy(ctx context.Context) error {
	select {
	case <-time.After(seconds(j.work)):
		return nil
	case <-ctx.Done():
		time.Sleep(time.Second)
		return ctx.Err()
	}
}

func TestGateOrder(t *testing.T) {
	turn := func(arrive, work int) job { return job{arrive: arrive, work: work} }
	summary := func(arrive, work, awaited int) job {
		return job{summary: true, arrive: arrive, work: work, awaited: awaited}
	}
	for name, tt := range map[string]struct {
		remote bool
		jobs   []job
		want   []string // when each job ran
	}{
		"turns run together":       {jobs: []job{turn(0, 5), turn(1, 5)}, want: []string{"0-5;", "1-6;"}},
		"a remote server is free":  {true, []job{summary(0, 9, 0), turn(1, 5), summary(2, 1, 0)}, []string{"0-9;", "1-6;", "2-3;"}},
		"a queued summary yields":  {jobs: []job{turn(0, 5), summary(1, 5, 0), turn(2, 5)}, want: []string{"0-5;", "7-12;", "2-7;"}},
		"a running summary yields": {jobs: []job{summary(0, 9, 0), turn(2, 5)}, want: []string{"0-3;8-17;", "3-8;"}},
		"awaited while running":    {jobs: []job{summary(0, 9, 1), turn(2, 5)}, want: []string{"0-9;", "9-14;"}},
		"its client has left":      {jobs: []job{{summary: true, work: 9, awaited: 1, left: 3}, turn(2, 5)}, want: []string{"0-4;9-18;", "4-9;"}},
		"awaited while queued":     {jobs: []job{turn(0, 5), summary(1, 5, 2), turn(3, 5)}, want: []string{"0-5;", "5-10;", "10-15;"}},
		"summaries take turns":     {jobs: []job{summary(0, 5, 0), summary(1, 5, 0)}, want: []string{"0-5;", "5-10;"}},
		"awaited before unawaited": {jobs: []job{summary(0, 9, 0), summary(1, 2, 3)}, want: []string{"0-4;6-15;", "4-6;"}},
		"summaries starve no turn": {jobs: []job{summary(0, 5, 1), turn(2, 1), summary(3, 5, 3)}, want: []string{"0-5;", "5-6;", "6-11;"}},
		"a turn quits the queue":   {jobs: []job{summary(0, 5, 1), {arrive: 2, quit: 3}, summary(4, 1, 0)}, want: []string{"0-5;", "failed", "5-6;"}},
		"a summary quits the queue": {
			jobs: []job{turn(0, 9), {summary: true, arrive: 1, awaited: 1, quit: 4}, turn(2, 1)},
			want: []string{"0-9;", "failed", "4-5;"},
		},
		"an aborted summary is not rerun": {jobs: []job{{summary: true, work: 9, quit: 2}}, want: []string{"0-3;failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := newServer(t, Options{Local: new(!tt.remote)})
				start, got := time.Now(), make([]string, len(tt.jobs))
				var wg sync.WaitGroup
				for i, j := range tt.jobs {
					wg.Go(func() {
						err := j.run(t.Context(), s, func(ctx context.Context) error {
							from := time.Since(start)
							err := j.busy(ctx)
							got[i] += fmt.Sprintf("%g-%g;", from.Seconds(), time.Since(start).Seconds())
							return err
						})
						if err != nil {
							got[i] += "failed"
						}
					})
				}
				wg.Wait()
				if diff := cmp.Diff(tt.want, got); diff != "" {
					t.Error(diff)
				}
			})
		})
	}
}

func TestSummaryThatFinishesAsItYieldsIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, calls := newServer(t, Options{}), 0
		go func() { _ = job{arrive: 1}.run(t.Context(), s, func(context.Context) error { return nil }) }()
		err := s.Summary(t.Context(), nil, func(ctx context.Context) error {
			calls++
			<-ctx.Done()
			return nil
		})
		if err != nil || calls != 1 {
			t.Errorf("%d calls, %v", calls, err)
		}
	})
}

// Slots that share one cache abort each other, so a summary must run alone.
func TestSummaryAlwaysRunsAlone(t *testing.T) {
	for seed := range uint64(50) {
		synctest.Test(t, func(t *testing.T) {
			const whole = 1000 // a summary's share of the server; a turn takes 1
			s, r := newServer(t, Options{}), rand.New(rand.NewPCG(seed, 0))
			var load atomic.Int32
			var wg sync.WaitGroup
			for range 40 {
				j := job{r.IntN(3) == 0, r.IntN(60), r.IntN(8), r.IntN(2) * r.IntN(60), r.IntN(2) * r.IntN(90), r.IntN(2) * r.IntN(90)}
				share := int32(1)
				if j.summary {
					share = whole
				}
				wg.Go(func() {
					err := j.run(t.Context(), s, func(ctx context.Context) error {
						defer load.Add(-share)
						if load.Add(share) > whole {
							t.Errorf("seed %d: a summary has company", seed)
						}
						return j.busy(ctx)
					})
					if err != nil && (j.quit == 0 || !errors.Is(err, context.DeadlineExceeded)) {
						t.Errorf("seed %d: %+v: %v", seed, j, err)
					}
				})
			}
			wg.Wait()
			if g := &s.gate; g.turns != 0 || g.summary != nil || len(g.queue) != 0 {
				t.Errorf("seed %d: the gate is not empty", seed)
			}
		})
	}
}
