package store

import (
	"context"
	"slices"
	"time"
)

// inSteps does long work in short transactions, for as long as step says that there is more. A step
// that fails is rolled back, and may be run again.
func (db *database) inSteps(ctx context.Context, step func(tx conn) (more bool, err error)) error {
	for {
		var more bool
		if err := db.step(ctx, func(tx conn) (err error) { more, err = step(tx); return err }); err != nil || !more {
			return err
		}
	}
}

// inBatches is like inSteps, with one step for every n items.
func (db *database) inBatches(ctx context.Context, items []int64, n int, each func(tx conn, item int64) error) error {
	for batch := range slices.Chunk(items, n) {
		err := db.step(ctx, func(tx conn) (err error) {
			for i := 0; err == nil && i < len(batch); i++ {
				err = each(tx, batch[i])
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// step is like write, for one of many transactions. Writers in other processes poll for the lock,
// so it stays free for as long as it was held. On a full disk, it makes room and tries again.
func (db *database) step(ctx context.Context, f func(tx conn) error) error {
	var held time.Duration
	defer func() { time.Sleep(held) }()
	return db.withRoom(ctx, func() error {
		return db.write(ctx, func(tx conn) error {
			defer func(began time.Time) { held = time.Since(began) }(time.Now())
			return f(tx)
		})
	})
}
