// Package route makes Handoff's own model calls: it finds the server for a
// provider's name, and gives the engine a model to write summaries with.
package route

import (
	"fmt"
	"log/slog"
	"net/http"
	"os"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// A Table holds the configured upstreams that have a URL.
type Table map[string]*Upstream

// An Upstream is a server, and how to call it when no client's request says how.
type Upstream struct {
	*upstream.Server
	Dialect wire.Dialect
	keyEnv  string
}

// NewTable prepares the upstreams of cfg. Window, if not 0, limits the default one.
func NewTable(cfg *config.Config, window int, log *slog.Logger) (Table, error) {
	if err := cfg.CheckRoutes(); err != nil {
		return nil, err
	}
	for _, fault := range cfg.IdleProviders() {
		log.Warn("this setting can work only in DSH", "setting", fault)
	}
	table := Table{}
	for name, u := range cfg.Upstreams {
		if u.URL == "" {
			continue
		}
		options := upstream.Options{Name: name, URL: u.URL, Local: u.Local, Windows: u.Windows, Log: log}
		if name == config.DefaultUpstream {
			options.Window = window
		}
		server, err := upstream.New(options)
		if err != nil {
			return nil, err
		}
		dialect, err := dialects.Named(u.Dialect)
		if err != nil {
			return nil, fmt.Errorf("upstreams.%s.dialect: %w", name, err)
		}
		if u.APIKeyEnv != "" && os.Getenv(u.APIKeyEnv) == "" {
			log.Warn("the variable that apiKeyEnv names is not set, so Handoff's own calls will carry no key", "upstream", name)
		}
		table[name] = &Upstream{Server: server, Dialect: dialect, keyEnv: u.APIKeyEnv}
	}
	return table, nil
}

// Default returns the upstream that conversations go to, or nil.
func (t Table) Default() *Upstream { return t[config.DefaultUpstream] }

// Close releases the servers' connections.
func (t Table) Close() {
	for _, u := range t {
		u.Close()
	}
}

// Target returns a model of u, to be called with the configured key.
func (u *Upstream) Target(dialect wire.Dialect, request *wire.Request) Target {
	header := http.Header{"Content-Type": {"application/json"}}
	dialect.Authorize(header, os.Getenv(u.keyEnv))
	return Target{Server: u.Server, Dialect: dialect, Path: dialect.Path(), Header: header, Request: request}
}

// A Target is where a request goes, and all of it but the messages.
type Target struct {
	Server  *upstream.Server
	Dialect wire.Dialect
	Path    string // may hold a query
	Header  http.Header
	Request *wire.Request
	// Tools are ours, added to the request's.
	Tools []wire.Tool
}

// Separate returns the target for a model that is not the conversation's own.
// It inherits nothing, except that a client's credential serves its own
// upstream when that has no key configured. Own may be the zero Target.
func (t Table) Separate(provider, model string, own Target) (Target, error) {
	u := t[provider]
	switch {
	case u == nil:
		return Target{}, fmt.Errorf("no upstream named %q has a url", provider)
	case u.Server == own.Server && u.keyEnv == "":
		own.Request, own.Tools = own.Dialect.Blank(model), nil
		return own, nil
	}
	return u.Target(u.Dialect, u.Dialect.Blank(model)), nil
}
