// Package route picks the server for a request and sends it there: a client's
// turn, a count, or one of Handoff's own calls for a summary.
package route

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// A Table holds the configured upstreams that have a URL. One that --upstream
// names is there twice: under its name, and as the default.
type Table map[string]*Upstream

// An Upstream is a server, and how to call it when no client's request says how.
type Upstream struct {
	*upstream.Server
	Dialect wire.Dialect
	keyEnv  string
	table   Table
	// models are those that the configuration lists.
	models []string
	strict modelSet
	// newCap holds the models that have refused max_tokens.
	newCap      modelSet
	translation translation
}

// sameServer reports whether two upstreams are one API, under whatever names and keys.
func (u *Upstream) sameServer(other *Upstream) bool { return *u.URL("/v1") == *other.URL("/v1") }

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
		if u.URL == "" || name == config.DefaultUpstream && name != cfg.DefaultName() {
			continue
		}
		options := upstream.Options{Name: name, URL: u.URL, Local: u.Local, Windows: u.Windows, Log: log}
		options.NoNumCtx = u.Translate == config.TranslateNever
		if name == cfg.DefaultName() {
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
		table[name] = &Upstream{
			Server: server, Dialect: dialect, keyEnv: u.APIKeyEnv, table: table, models: slices.Sorted(maps.Keys(u.Windows)),
			translation: translation{when: u.Translate, log: log},
		}
	}
	if u := table[cfg.DefaultName()]; u != nil {
		table[config.DefaultUpstream] = u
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
