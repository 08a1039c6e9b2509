// Package route picks the server for a request and sends it there: a client's
// turn, a count, or one of Handoff's own calls for a summary.
package route

import (
	"fmt"
	"log/slog"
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
	table   Table
	strict  strictModels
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
		table[name] = &Upstream{Server: server, Dialect: dialect, keyEnv: u.APIKeyEnv, table: table}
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
