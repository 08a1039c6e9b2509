package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

// A sessionFilter is the flags that choose among the stored sessions.
type sessionFilter struct {
	since            moment
	workspace, agent string
	all              bool
}

func (f *sessionFilter) register(cmd *cobra.Command) {
	f.since.register(cmd)
	cmd.Flags().StringVar(&f.workspace, "workspace", "", "only this project's `folder`, or the gateway workspace of this name")
	cmd.Flags().StringVar(&f.agent, "agent", "", "only the agent of this `name`, such as claude, codex or dsh")
	cmd.Flags().BoolVar(&f.all, "all", false, "include side sessions and superseded forks, as --json does")
}

// namesOthers reports whether the filter asks for sessions by what they are.
func (f *sessionFilter) namesOthers() bool { return f.workspace != "" || f.agent != "" }

// A selection is the sessions that pass a filter, the most recently used first.
type selection struct {
	// shown is all but the side sessions and superseded forks, unless those were asked for.
	all, shown []store.Session
	// stored is what they were chosen from.
	stored []store.Session
}

func (f *sessionFilter) choose(ctx context.Context, st *store.Store) (s selection, err error) {
	if s.stored, err = st.Sessions(ctx); err != nil {
		return s, err
	}
	var asides map[string]bool
	if !f.all {
		if asides, err = st.Asides(ctx); err != nil {
			return s, err
		}
	}
	admits, err := f.test()
	if err != nil {
		return s, err
	}
	for _, session := range s.stored {
		if !admits(session) {
			continue
		}
		if s.all = append(s.all, session); !asides[session.ID] {
			s.shown = append(s.shown, session)
		}
	}
	return s, nil
}

func (f *sessionFilter) test() (func(store.Session) bool, error) {
	name, err := expandHome(f.workspace)
	if err != nil {
		return nil, err
	}
	gone, err := filepath.Abs(name) // a project's folder may no longer exist
	workspaces := []string{f.workspace, store.Workspace(name), gone}
	// An agent is known by its command, which is the first word of a name such as "Claude Code".
	agent := strings.ToLower(strings.TrimSpace(f.agent))
	command, _, _ := strings.Cut(strings.ReplaceAll(agent, "-", " "), " ")
	return func(s store.Session) bool {
		return !s.Updated.Before(f.since.Time) &&
			(f.workspace == "" || slices.Contains(workspaces, s.Workspace)) &&
			(agent == "" || agentOf(s) == agent || agentOf(s) == command)
	}, err
}

func agentOf(s store.Session) string {
	if s.Agent == "" {
		return "unknown"
	}
	return s.Agent
}

// explainEmpty says what the filter could have named instead.
func (f *sessionFilter) explainEmpty(stored []store.Session) string {
	text := "No session passes those filters."
	if f.agent != "" {
		text += "\nAgents: " + recentValues(stored, agentOf)
	}
	if f.workspace != "" {
		text += "\nWorkspaces: " + recentValues(stored, func(s store.Session) string { return s.Workspace })
	}
	return text
}

func recentValues(sessions []store.Session, field func(store.Session) string) string {
	const few = 12
	var values []string
	for _, s := range sessions {
		if value := tableCell(field(s)); value == "" || slices.Contains(values, value) {
			continue
		} else if len(values) < few {
			values = append(values, value)
		} else {
			return strings.Join(values, ", ") + " and more"
		}
	}
	return strings.Join(values, ", ")
}

func (m *moment) register(cmd *cobra.Command) {
	cmd.Flags().Var(m, "since", "only this last `period`, such as 12h or 7d, or from a date such as 2026-03-01")
}
