package compact

import (
	"context"
	"sync"
)

// A Demand counts the requests that are waiting for a summary, so that a
// server can put other work first while there is none. The zero Demand is ready
// for concurrent use, and a nil one is never awaited.
type Demand struct {
	mu      sync.Mutex
	waiting int
	changed chan struct{}
}

// Await counts as a waiting request until done is closed or ctx ends.
func (d *Demand) Await(ctx context.Context, done <-chan struct{}) error {
	d.add(1)
	defer d.add(-1)
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *Demand) add(n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting += n
	if d.changed != nil {
		close(d.changed)
		d.changed = nil
	}
}

// Watch reports whether a request is waiting, and returns a channel that is
// closed when that may have changed.
func (d *Demand) Watch() (awaited bool, changed <-chan struct{}) {
	if d == nil {
		return false, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return d.waiting > 0, d.changed
}
