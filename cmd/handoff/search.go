package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/store"
)

// A searchRun is one use of `handoff search`.
type searchRun struct {
	history.Search
	filter sessionFilter
	asJSON bool
	// agent is nil outside `handoff run`.
	agent *history.Shell
}

func (a *app) searchCommand() *cobra.Command {
	var (
		id string
		r  searchRun
	)
	cmd := &cobra.Command{
		Use:   "search QUERY",
		Short: "Find the events that best match some words, a phrase or a question",
		Long: "Find the events that best match some words, a phrase or a question.\n" +
			"Inside `handoff run`, --session defaults to the agent's own, and the list is cut to fit its window.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if r.Limit < 1 {
				return errors.New("--limit must be 1 or more")
			}
			if r.agent, err = agentShell(); err != nil {
				return err
			}
			r.Query, r.filter.all = strings.Join(args, " "), r.filter.all || r.asJSON
			if since := r.filter.since; !since.IsZero() {
				r.Millis.From = new(since.UnixMilli())
			}
			named := cmd.Flags().Changed("session")
			if !named && r.agent != nil && r.agent.Session != "" && !r.filter.namesOthers() {
				id, named = r.agent.Session, true
			}
			if !named {
				return a.withStore(cmd.Context(), func(st *store.Store) error { return r.run(cmd, st, nil) })
			}
			return a.withSession(cmd.Context(), id, func(st *store.Store, s store.Session) error { return r.run(cmd, st, []string{s.ID}) })
		},
	}
	cmd.Flags().StringVar(&id, "session", "", "search only the session with this `id`, and what it inherited")
	r.filter.register(cmd)
	cmd.Flags().IntVar(&r.Limit, "limit", history.DefaultLimit, "the most hits to show")
	cmd.Flags().BoolVar(&r.asJSON, "json", false, "print a JSON array")
	return cmd
}

// run searches the sessions that pass the filter: of those named, unless that is nil.
func (r *searchRun) run(cmd *cobra.Command, st *store.Store, named []string) error {
	ctx, tools := cmd.Context(), history.New(st)
	r.filter.all = r.filter.all || named != nil
	sessions, err := r.filter.choose(ctx, st)
	if err != nil {
		return err
	}
	if named != nil {
		sessions.all = slices.DeleteFunc(sessions.all, func(s store.Session) bool { return !slices.Contains(named, s.ID) })
		sessions.shown = sessions.all
	}
	if r.agent != nil && !r.asJSON {
		list, err := r.agent.Search(ctx, tools, r.within(sessions.shown))
		if err != nil {
			return err
		}
		return printResult(cmd, nil, list, false)
	}
	hits, err := r.hits(ctx, tools, sessions.shown)
	if err != nil {
		return err
	}
	if len(hits) > 0 || r.asJSON {
		shown := make([]string, len(hits))
		for i, hit := range hits {
			shown[i] = hit.String()
		}
		return printResult(cmd, hits, strings.Join(shown, "\n\n"), r.asJSON)
	}
	note, err := r.explainNoHits(ctx, tools, sessions)
	fmt.Fprintln(cmd.ErrOrStderr(), note)
	return err
}

func (r *searchRun) within(sessions []store.Session) history.Search {
	s := r.Search
	for _, session := range sessions {
		s.Sessions = append(s.Sessions, session.ID)
	}
	return s
}

func (r *searchRun) explainNoHits(ctx context.Context, tools *history.Tools, sessions selection) (string, error) {
	const note = "Nothing matches."
	switch {
	case len(sessions.all) == 0 && len(sessions.stored) > 0:
		return note + " " + r.filter.explainEmpty(sessions.stored), nil
	case len(sessions.all) == len(sessions.shown):
		return note, nil
	}
	hits, err := tools.Search(ctx, r.within(sessions.all))
	if len(hits) > 0 {
		return "Nothing matches but in side sessions or superseded forks, which --all searches.", err
	}
	return note, err
}

// A placedHit is a hit with what a person needs to recognise its session.
type placedHit struct {
	history.Hit
	Title     string `json:"title"`
	Agent     string `json:"agent,omitempty"`
	Workspace string `json:"workspace"`
}

func (r *searchRun) hits(ctx context.Context, tools *history.Tools, sessions []store.Session) ([]placedHit, error) {
	hits, err := tools.Search(ctx, r.within(sessions))
	placed := make([]placedHit, len(hits))
	for i, hit := range hits {
		s := sessions[slices.IndexFunc(sessions, func(s store.Session) bool { return s.ID == hit.Session })]
		placed[i] = placedHit{hit, s.Title, s.Agent, s.Workspace}
	}
	return placed, err
}

func (h placedHit) String() string {
	about := slices.DeleteFunc([]string{h.Agent, h.Workspace, h.Time.Local().Format(minuteLayout)}, func(s string) bool { return s == "" })
	return tableCell(fmt.Sprintf("%s (%s)", cmp.Or(h.Title, "Untitled"), strings.Join(about, ", "))) + "\n" + h.Format(true)
}
