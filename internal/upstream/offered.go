package upstream

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"
)

// offered is the latest model list that a server gave.
type offered struct {
	mu     sync.Mutex // held while the list is read, so that requests share one reading
	models []listing
	readAt time.Time
}

// Serves reports whether the server lists a model, loaded or not. If it gives no
// list now, its last one stands.
func (s *Server) Serves(ctx context.Context, model string, credentials http.Header) bool {
	o := &s.offered
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.readAt) >= refreshAfter {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), modelsTimeout)
		defer cancel()
		switch list, err := s.prober(credentials).list(ctx); {
		case err == nil:
			o.models, o.readAt = list.Data, time.Now()
		case errors.Is(err, errAbsent), ctx.Err() != nil:
			o.readAt = time.Now() // other failures are quick, and may be this client's alone
		}
	}
	return slices.ContainsFunc(o.models, func(m listing) bool { return sameModel(m.ID, model) })
}
