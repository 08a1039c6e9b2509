package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// An app holds the flags that every command takes.
type app struct {
	data, configFile string
}

func (a *app) dataDir() (string, error) {
	dir, err := expandHome(cmp.Or(a.data, os.Getenv("HANDOFF_HOME"), "~/.handoff"))
	if err != nil {
		return "", fmt.Errorf("no data folder: give --data or set HANDOFF_HOME (%w)", err)
	}
	return dir, nil
}

// expandHome does what a shell would: paths also come from agents' settings files.
func expandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

func (a *app) configPath() (string, error) {
	if a.configFile != "" {
		return expandHome(a.configFile)
	}
	dir, err := a.dataDir()
	return filepath.Join(dir, "config.yaml"), err
}

// loadConfig reads the settings. An upstream, if not empty, is that of --upstream.
func (a *app) loadConfig(upstream string) (*config.Config, error) {
	path, err := a.configPath()
	if err != nil {
		return nil, err
	}
	cfg, err := config.Load(path, a.configFile != "")
	if err == nil {
		cfg.SetUpstream(upstream)
	}
	return cfg, err
}

// withStore runs f on the open data folder. Inside `handoff run`, f sees only that run's workspace.
func (a *app) withStore(ctx context.Context, f func(*store.Store) error) error {
	return a.withOpened(ctx, store.Visit, func(st *store.Store) error {
		if scope, ok := insideRun(); ok {
			st.Confine(scope.workspace)
		}
		return f(st)
	})
}

// withWholeStore is for the commands that record conversations, which name their own workspaces.
func (a *app) withWholeStore(ctx context.Context, f func(*store.Store) error) error {
	return a.withOpened(ctx, store.Open, f)
}

func (a *app) withOpened(ctx context.Context, open func(context.Context, string, store.Reader) (*store.Store, error), f func(*store.Store) error) error {
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	st, err := open(ctx, dir, dialects.Read)
	if err != nil {
		return err
	}
	return errors.Join(f(st), st.Close())
}

// withSession runs f on the session that a person means by id.
func (a *app) withSession(ctx context.Context, id string, f func(*store.Store, store.Session) error) error {
	return a.withStore(ctx, func(st *store.Store) error {
		found, err := resolve(ctx, st, id)
		if err != nil {
			return err
		}
		return f(st, found)
	})
}

// withStored is like withSession, for the commands that see and steer what the model sees.
func (a *app) withStored(ctx context.Context, id string, f func(*session.Stored) error) error {
	cfg, err := a.loadConfig("")
	if err != nil {
		return err
	}
	return a.withSession(ctx, id, func(st *store.Store, s store.Session) error {
		stored, err := session.Load(ctx, st, cfg, s.ID, 0)
		if err != nil {
			return err
		}
		return f(stored)
	})
}

func resolve(ctx context.Context, st *store.Store, id string) (store.Session, error) {
	found, err := st.Resolve(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("%w; `handoff sessions` lists them", err)
	}
	return found, err
}

// view returns what the model sees in the session that a person means by id.
func (a *app) view(ctx context.Context, id string) (view session.View, err error) {
	err = a.withStored(ctx, id, func(s *session.Stored) error {
		view = s.View()
		return nil
	})
	return view, err
}
