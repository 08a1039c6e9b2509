package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

// leastPrefix keeps a row number, or "all", from being taken for the start of an id.
const leastPrefix = 4

func (a *app) deleteCommand() *cobra.Command {
	var withForks bool
	cmd := &cobra.Command{
		Use:   "delete ID...",
		Short: "Erase sessions; their forks stay whole",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withStore(ctx, func(st *store.Store) error {
				ids, err := resolveToDelete(ctx, st, args)
				if err != nil {
					return fmt.Errorf("nothing was deleted: %w", err)
				}
				defer a.nameCopies(cmd.ErrOrStderr())
				return deleteSessions(ctx, cmd.ErrOrStderr(), st, ids, withForks)
			})
		},
	}
	cmd.Flags().BoolVar(&withForks, "forks", false, "also erase every session that branched from them")
	return cmd
}

// nameCopies tells whoever erases something where it may live on.
func (a *app) nameCopies(w io.Writer) {
	if dir, err := a.dataDir(); err == nil {
		for _, path := range store.Copies(dir) {
			fmt.Fprintf(w, "%s is an old copy of the store, and may still hold what was erased.\n", path)
		}
	}
}

func resolveToDelete(ctx context.Context, st *store.Store, prefixes []string) (ids []string, _ error) {
	for _, prefix := range prefixes {
		s, err := resolve(ctx, st, prefix)
		if err != nil {
			return nil, err
		}
		if len(prefix) < min(leastPrefix, len(s.ID)) {
			return nil, fmt.Errorf("give at least %d characters of the id, if you mean %s", leastPrefix, printable(s.ID))
		}
		ids = append(ids, s.ID)
	}
	return ids, nil
}

func deleteSessions(ctx context.Context, w io.Writer, st *store.Store, ids []string, withForks bool) error {
	sessions, err := st.Sessions(ctx)
	if err != nil {
		return err
	}
	forks, successors := map[string][]store.Session{}, map[string][]string{}
	for _, s := range sessions {
		if s.Inherits {
			forks[s.Parent] = append(forks[s.Parent], s)
		} else if s.Relation == store.Relay && !slices.Contains(ids, s.ID) {
			successors[s.Parent] = append(successors[s.Parent], s.ID)
		}
	}
	for _, id := range forksFirst(forks, ids, withForks) {
		if err := st.Discard(ctx, id); errors.Is(err, store.ErrFull) && len(forks[id]) > 0 && !withForks {
			return fmt.Errorf("%w; a fork needs room for a copy of what it inherits, unless --forks erases it too", err)
		} else if err != nil {
			return err
		}
		fmt.Fprintf(w, "Deleted session %s.\n", printable(id))
		// Agents branch off unasked, so whoever deletes a secret may not know of the copies.
		for _, fork := range forks[id] {
			if !withForks && !slices.Contains(ids, fork.ID) {
				fmt.Fprintf(w, "Session %s branched from it, and keeps a copy up to seq %d.\n", printable(fork.ID), fork.ParentSeq)
			}
		}
		for _, successor := range successors[id] {
			fmt.Fprintf(w, "Session %s took over from it, and keeps its first prompt and a summary.\n", printable(successor))
		}
	}
	return st.Scrub(ctx)
}

// forksFirst lists each session to delete after its forks, which would otherwise be given a copy of what they inherit.
func forksFirst(forks map[string][]store.Session, ids []string, withForks bool) (order []string) {
	seen := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		if seen[id] {
			return
		}
		seen[id] = true
		for _, fork := range forks[id] {
			visit(fork.ID)
		}
		if withForks || slices.Contains(ids, id) {
			order = append(order, id)
		}
	}
	for _, id := range ids {
		visit(id)
	}
	return order
}
