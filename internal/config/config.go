// Package config reads and checks Handoff's settings, and remembers where each
// came from.
//
// A key is declared once, as a [field] of its section; decoding, the hint for a
// misspelt key and [Config.Settings] all work from that declaration. To add a
// section, give it a file with its fields and list it in [Config.fields].
package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/relay"
	"github.com/handoff/handoff/internal/shorten"
)

// Config is every setting in force. Get one from [Default], [Load] or [Parse].
type Config struct {
	// Upstreams are the model servers by name. [DefaultUpstream] is always there.
	Upstreams  map[string]Upstream
	History    History
	Tools      shorten.Policy
	Clients    Clients
	Compaction Compaction
	Relay      relay.Policy
	Retention  Retention

	file  string
	lines map[string]int    // by full key, for those that the file sets
	flags map[string]string // by full key, for those that a flag overrides

	upstreamFlag string // as it was given
	defaultName  string // the upstream that it names, if it names one
}

// History is the `history:` section.
type History struct {
	// Tools is ToolsAuto, ToolsAlways or ToolsNever.
	Tools string
}

// When the model is offered the history tools.
const (
	ToolsAuto   = "auto" // if the client declares tools of its own
	ToolsAlways = "always"
	ToolsNever  = "never"
)

// Default returns the settings that apply without a file.
func Default() *Config {
	return &Config{
		Upstreams:  map[string]Upstream{DefaultUpstream: newUpstream()},
		History:    History{Tools: ToolsAuto},
		Tools:      shorten.Policy{Shorten: shorten.Auto},
		Clients:    Clients{MaxRequestMB: 64},
		Compaction: Compaction{Base: compact.DefaultPolicy()},
		Relay:      relay.DefaultPolicy(),
		lines:      map[string]int{},
		flags:      map[string]string{},
	}
}

// Load reads the file at path. A missing file gives [Default], unless mustExist.
func Load(path string, mustExist bool) (*Config, error) {
	data, err := readFile(path, mustExist)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	return Parse(path, data)
}

// readFile reads enough of a file for Parse to tell if it is too large. A missing
// file counts as empty, unless mustExist.
func readFile(path string, mustExist bool) ([]byte, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) && !mustExist {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

// Parse reads YAML or JSON over the defaults. The first fault is returned as
// an [*Error], in which name stands for the data.
func Parse(name string, data []byte) (*Config, error) {
	root, err := parseTree(name, data)
	if err != nil {
		return nil, err
	}
	c := Default()
	if err := decodeFields(root, c.fields()); err != nil {
		return nil, err
	}
	c.shareTags()
	c.file = name
	root.recordLines(c.lines)
	return c, nil
}

func (c *Config) fields() []field {
	return []field{
		{"upstreams", c.decodeUpstreams, c.listUpstreams},
		section("history", choice("tools", &c.History.Tools, ToolsAuto, ToolsAlways, ToolsNever)),
		toolsSection(&c.Tools),
		clientsSection(&c.Clients),
		{"compaction", c.Compaction.decode, c.listCompaction},
		relaySection(&c.Relay),
		retentionSection(&c.Retention),
	}
}

// A Setting is one value in force.
type Setting struct {
	Key    string `json:"key"` // in full, such as "compaction.maxTokens"
	Value  string `json:"value"`
	Source string `json:"source"` // "default", "config.yaml:12" or a flag
}

// Settings lists everything in force, with credentials in URLs masked. A model
// policy lists only the keys that it sets.
func (c *Config) Settings() []Setting {
	settings := listFields("", c.fields())
	for i, s := range settings {
		settings[i].Source = c.source(s.Key)
	}
	return settings
}

func (c *Config) source(key string) string {
	if flag, ok := c.flags[key]; ok {
		return flag
	}
	if line, ok := c.lines[key]; ok {
		return fmt.Sprintf("%s:%d", filepath.Base(c.file), line)
	}
	return "default"
}

// An Error is a fault in a configuration file.
type Error struct {
	File    string
	Line    int    // 0 if the fault is in the file as a whole
	Key     string // in full; empty if no one key is at fault
	Problem string
}

func (e *Error) Error() string {
	where := e.File
	if e.Line > 0 {
		where += fmt.Sprintf(":%d", e.Line)
	}
	if e.Key != "" {
		where += ": " + e.Key
	}
	return where + ": " + e.Problem
}
