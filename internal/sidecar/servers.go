package sidecar

import (
	"context"
	"sync"

	"github.com/handoff/handoff/internal/upstream"
)

// servers holds what all sessions share of the model servers: whose turn it is,
// and the windows that refusals have shown. It never contacts one.
type servers struct {
	mu      sync.Mutex
	byURL   map[string]*upstream.Server
	windows map[routeName]int
	turns   map[int]func()
	tickets int
}

// at returns the server at an address. All whose address is unknown count as
// one local server, since taking turns is the safe mistake.
func (s *servers) at(url *string) *upstream.Server {
	const public, unknown = "https://public.invalid", "http://localhost"
	address := unknown
	if url != nil {
		if address = *url; address == "" {
			address = public
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byURL[address] == nil {
		server, err := upstream.New(upstream.Options{URL: address})
		if err != nil { // DSH will say what is wrong with it
			server, _ = upstream.New(upstream.Options{URL: unknown})
		}
		if s.byURL == nil {
			s.byURL = map[string]*upstream.Server{}
		}
		s.byURL[address] = server
	}
	return s.byURL[address]
}

// window returns the lower of what DSH believes and what the server has said.
func (s *servers) window(r route) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if learnt := s.windows[r.name()]; learnt > 0 && (r.Window == 0 || learnt < r.Window) {
		return learnt
	}
	return r.Window
}

func (s *servers) learn(r route, window int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.windows == nil {
		s.windows = map[routeName]int{}
	}
	s.windows[r.name()] = window
}

type turnParams struct {
	URL *string `json:"url"`
}

type ticket struct {
	Ticket int `json:"ticket"`
}

// beginTurn returns once one of DSH's own model calls may run.
func (s *servers) beginTurn(ctx context.Context, p turnParams) (ticket, error) {
	done, err := s.at(p.URL).Admit(ctx)
	if err != nil {
		return ticket{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.turns == nil {
		s.turns = map[int]func(){}
	}
	s.tickets++
	s.turns[s.tickets] = done
	return ticket{s.tickets}, nil
}

func (s *servers) endTurn(_ context.Context, t ticket) (none, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if done := s.turns[t.Ticket]; done != nil {
		done()
		delete(s.turns, t.Ticket)
	}
	return none{}, nil
}
