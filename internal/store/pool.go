package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
	"time"
)

// Between uses, up to maxIdle connections stay open for up to idleTime.
const (
	maxIdle  = 4
	idleTime = time.Minute
)

// A connection costs about 1 MB. With plenty open, a burst of requests waits for them to come back,
// unless none does for linkPatience: those who hold them may be slow, or each waiting for another.
const (
	plenty       = 8
	linkPatience = 200 * time.Millisecond
)

// A pool keeps connections, each with its prepared statements. The pool of database/sql is not
// used: it parses BEGIN and COMMIT and starts goroutines for every transaction, which costs an
// append a fifth of its time.
type pool struct {
	source *sql.DB
	expiry *time.Timer
	// opening queues those who found no idle link.
	opening chan struct{}

	mu       sync.Mutex
	idle     []*link   // the last has the warmest cache
	returned time.Time // when a link last came back
	closed   bool
	era      int // links of an earlier one are not kept
}

// A link is one connection.
type link struct {
	*sql.Conn
	statements map[string]*sql.Stmt
	era        int
}

func openPool(url string) (*pool, error) {
	source, err := sql.Open("sqlite", url)
	if err != nil {
		return nil, err
	}
	source.SetMaxIdleConns(0)
	p := &pool{source: source, opening: make(chan struct{}, 1)}
	p.expiry = time.AfterFunc(idleTime, func() { _ = p.drain() }) // idle links have no work to lose
	return p, nil
}

func (p *pool) take() (*link, error) {
	if l, _ := p.takeIdle(); l != nil {
		return l, nil
	}
	asked := time.Now()
	p.opening <- struct{}{}
	defer func() { <-p.opening }()
	l, era := p.takeIdle()
	for ; l == nil && p.worthWaiting(asked); l, era = p.takeIdle() {
		time.Sleep(time.Millisecond)
	}
	if l != nil {
		return l, nil
	}
	c, err := p.source.Conn(context.Background())
	if err != nil {
		return nil, err
	}
	return &link{c, map[string]*sql.Stmt{}, era}, nil
}

// takeIdle returns an idle link, or nil.
func (p *pool) takeIdle() (l *link, era int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		l, p.idle = p.idle[last], p.idle[:last]
	}
	return l, p.era
}

// worthWaiting reports whether plenty of links are open, and one can be expected back.
func (p *pool) worthWaiting(asked time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.source.Stats().OpenConnections >= plenty && min(time.Since(asked), time.Since(p.returned)) < linkPatience
}

// put takes back a link that is in no transaction.
func (p *pool) put(l *link) {
	p.mu.Lock()
	p.returned = time.Now()
	wanted := !p.closed && l.era == p.era && len(p.idle) < maxIdle
	if wanted {
		p.idle = append(p.idle, l)
		p.expiry.Reset(idleTime)
	}
	p.mu.Unlock()
	if !wanted {
		_ = l.close() // its work is committed
	}
}

// drain closes the idle links, which frees their page caches.
func (p *pool) drain() (err error) {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, l := range idle {
		err = errors.Join(err, l.close())
	}
	return err
}

// retire closes the idle links, and those in use when they come back.
func (p *pool) retire() error {
	p.mu.Lock()
	p.era++
	p.mu.Unlock()
	return p.drain()
}

func (p *pool) close() error {
	p.mu.Lock()
	p.closed = true
	p.expiry.Stop()
	p.mu.Unlock()
	return errors.Join(p.drain(), p.source.Close())
}

func (l *link) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = l.statements[query]; statement == nil {
		if statement, err = l.PrepareContext(context.Background(), query); err == nil {
			l.statements[query] = statement
		}
	}
	return statement, err
}

func (l *link) close() (err error) {
	for _, statement := range l.statements {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, l.Close())
}
