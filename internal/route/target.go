package route

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
)

// A Target is where a request goes, and all of it but the messages. It
// implements session.Route.
type Target struct {
	Upstream *Upstream
	Dialect  wire.Dialect
	Path     string // may hold a query
	Header   http.Header
	Request  *wire.Request

	table Table
	// unrouted is where a request would have gone, had its model not led away from the default.
	unrouted *Target
}

// Target returns a model of u, to be called with the configured key.
func (u *Upstream) Target(model string) Target {
	header := http.Header{"Content-Type": {"application/json"}}
	u.Dialect.Authorize(header, os.Getenv(u.keyEnv))
	return Target{Upstream: u, Dialect: u.Dialect, Path: u.Dialect.Path(), Header: header, Request: u.Dialect.Blank(model), table: u.table}
}

// separate returns the target for a model that is not the conversation's own.
// If its upstream has no key, it gets the one that the client's request would
// take there. On the conversation's server it inherits the privacy settings.
func (t Target) separate(provider, model string) (Target, error) {
	u, other := t.table[provider], t
	switch {
	case u == nil:
		return Target{}, fmt.Errorf("no upstream named %q has a url", provider)
	case u == t.Upstream && u.keyEnv == "":
	case t.unrouted != nil && u == t.unrouted.Upstream && u.keyEnv == "":
		other = *t.unrouted
	default:
		other = u.Target(model)
	}
	other.Request = other.Dialect.Blank(model)
	if t.Upstream == nil || !u.sameServer(t.Upstream) {
		return other, nil
	}
	other.Request.KeepPrivacy(t.Request)
	if model == t.Request.Model {
		other.Request.Window = t.Request.Window // or Ollama would load it again
		if other.Dialect.Name() == t.Dialect.Name() {
			other.Request = wire.Bare(t.Dialect, t.Request)
		}
	}
	return other, nil
}

// Translated reports whether the server is known to need t's requests in another dialect.
func (t Target) Translated() bool { return t.spoken().Name() != t.Dialect.Name() }

// Window returns the model's context window, or 0 if that is unknown.
func (t Target) Window(ctx context.Context) int {
	return t.window(ctx, t.Upstream.Window)
}

// Recheck is like Window, but asks the server now.
func (t Target) Recheck(ctx context.Context) int {
	return t.window(ctx, t.Upstream.Recheck)
}

// window honours the request's own window. Only Ollama lets that exceed the one that ask finds.
func (t Target) window(ctx context.Context, ask func(context.Context, string, http.Header) upstream.Window) int {
	model, chosen := t.Request.Model, t.Request.Window
	if chosen == 0 {
		return ask(ctx, model, t.Header).Tokens
	}
	if w, ok := t.Upstream.Chosen(ctx, model, t.Header, chosen); ok && t.namesWindow() {
		return min(w.Tokens, cmp.Or(t.Upstream.Traits(ctx, model, t.Header).Trained, chosen))
	}
	return min(chosen, cmp.Or(ask(ctx, model, t.Header).Tokens, chosen))
}

// Lower records a window that the server has shown. It ignores 0.
func (t Target) Lower(window int, sign string) {
	t.Upstream.Learn(t.Request.Model, upstream.Window{Tokens: window, Source: sign})
}

// Count returns the server's own count of a prompt, if it gives one.
func (t Target) Count(ctx context.Context, out wire.Outgoing) (size int, ok bool) {
	p, err := t.pack(t.spoken(), out)
	if err != nil {
		return 0, false
	}
	return t.Upstream.Count(ctx, p.path, p.header, []byte(p.body.String()))
}

// Respell returns a message with its content shortened, in the target's dialect.
func (t Target) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	return t.Dialect.Respell(original, short)
}

// A RoundReader reads a server's successful response.
type RoundReader func(*http.Response) (wire.Round, error)

// Send asks the model for one round of a client's turn, once the server is
// free for it. A server's own error is returned as a *Refusal.
func (t Target) Send(ctx context.Context, out wire.Outgoing, read RoundReader) (wire.Round, error) {
	done, err := t.Upstream.Admit(ctx)
	if err != nil {
		return wire.Round{}, err
	}
	defer done()
	out.Turn = true
	return t.ask(ctx, out, read)
}

// post sends a request. If a strict template refuses its late system messages,
// it sends them as user text, now and in future.
func (t Target) post(ctx context.Context, out wire.Outgoing, read RoundReader) (wire.Round, error) {
	strict, model := &t.Upstream.strict, t.Request.Model
	known := strict.has(model)
	round, err := t.postAsIs(ctx, out, read)
	if known || round.Message != nil && !round.Empty() || !mayBeStrict(err, t.Request, out) {
		return round, err
	}
	t.Request, out = withOneSystemMessage(t.Request, out)
	if round, err = t.postAsIs(ctx, out, read); err == nil {
		strict.add(model)
	}
	return round, err
}

func (t Target) postAsIs(ctx context.Context, out wire.Outgoing, read RoundReader) (wire.Round, error) {
	resp, err := t.exchange(ctx, out)
	if err != nil {
		return wire.Round{}, err
	}
	defer resp.Body.Close()
	return read(resp)
}

func (t Target) encode(out wire.Outgoing) wire.Body {
	if t.Upstream.strict.has(t.Request.Model) {
		t.Request, out = withOneSystemMessage(t.Request, out)
	}
	out.SelfHosted = t.Upstream.SelfHosted()
	return t.Dialect.Encode(t.Request, out)
}
