package config

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
)

// Live follows a config file while a server runs. It is safe for concurrent use.
type Live struct {
	path string
	// first has the upstreams that the server was started with.
	first *Config
	log   *slog.Logger

	mu    sync.Mutex
	data  []byte
	state State
}

// A State is the outcome of the latest reading of a config file.
type State struct {
	// Config is the last good settings. It must not be changed.
	Config *Config
	// Version differs whenever the file's contents do.
	Version string
	// Fault is why the file is not in force, if it is not.
	Fault error
	// NeedsRestart is set if the file's upstreams are not those in use.
	NeedsRestart bool
}

// Follow returns the live form of first, which was loaded from path.
func Follow(path string, first *Config, log *slog.Logger) *Live {
	return &Live{path: path, first: first, log: log, state: State{Config: first}}
}

// Path returns the file's path.
func (l *Live) Path() string { return l.path }

// Config returns the settings in force.
func (l *Live) Config() *Config { return l.State().Config }

// State reads the file, and parses it if it has changed. Reading takes
// microseconds and, unlike a modification time, misses no edit.
func (l *Live) State() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	return l.state
}

func (l *Live) refresh() {
	data, err := readFile(l.path, false)
	if err != nil {
		l.fail("", err)
		return
	}
	if l.state.Version != "" && bytes.Equal(data, l.data) {
		return
	}
	sum := sha256.Sum256(data)
	version := hex.EncodeToString(sum[:12])
	l.data = data
	next, err := l.parse(data)
	if err != nil {
		l.fail(version, err)
		return
	}
	l.state, l.state.Version = next, version
}

func (l *Live) fail(version string, err error) {
	if l.state.Fault == nil || l.state.Fault.Error() != err.Error() {
		l.log.Warn("the config file is broken, so the last good settings stay in force", "error", err)
	}
	l.state.Version, l.state.Fault = version, err
}

func (l *Live) parse(data []byte) (State, error) {
	c, err := Parse(l.path, data)
	if err != nil {
		return State{}, err
	}
	address := l.first.Upstreams[DefaultUpstream].URL
	c.SetUpstream(l.first.upstreamFlag)
	state := State{Config: c, NeedsRestart: !reflect.DeepEqual(c.Upstreams, l.first.Upstreams)}
	c.Upstreams, c.defaultName = l.first.Upstreams, l.first.defaultName
	if address == "" { // with no gateway, the providers may be DSH's
		return state, nil
	}
	if err = c.CheckRoutes(); err != nil && state.NeedsRestart {
		err = fmt.Errorf("%w (a change to upstreams needs a restart)", err)
	}
	return state, err
}
