package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) pinCommand() *cobra.Command {
	var workspace string
	cmd := &cobra.Command{
		Use:     "pin ID TEXT | --workspace W TEXT",
		Short:   "Keep some text in front of the model, word for word",
		Example: "  handoff pin last \"The staging port is 8443.\"\n  handoff pin --workspace . \"Never push to main.\"",
		Args:    cobra.MinimumNArgs(1),
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var pin conversation.Pin
			switch ctx := cmd.Context(); {
			case workspace != "":
				pin, err = a.pinWorkspace(cmd, store.Workspace(workspace), strings.Join(args, " "))
			case len(args) == 1:
				return errors.New("give a session's ID, or --workspace W, and then the TEXT")
			default:
				err = a.withStored(ctx, args[0], func(s *session.Stored) (err error) {
					pin, err = s.Pin(ctx, strings.Join(args[1:], " "))
					return err
				})
			}
			if err != nil {
				return err
			}
			return printText(cmd.OutOrStdout(), session.Pinned(pin))
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", "", "pin for every session of a `workspace`: a folder, or a name")
	return cmd
}

func (a *app) pinWorkspace(cmd *cobra.Command, workspace, text string) (pin conversation.Pin, err error) {
	cfg, err := a.loadConfig("")
	if err != nil {
		return pin, err
	}
	err = a.withStore(cmd.Context(), func(st *store.Store) error {
		if pin, err = session.PinWorkspace(cmd.Context(), st, cfg, workspace, text); err != nil {
			return err
		}
		sessions, err := st.SessionsIn(cmd.Context(), workspace)
		if err == nil && len(sessions) == 0 {
			fmt.Fprintf(cmd.ErrOrStderr(), "The workspace %q has no session yet; `handoff sessions` shows the others.\n", workspace)
		}
		return err
	})
	return pin, err
}

func (a *app) pinsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "pins [ID]",
		Short: "List all pins, or those that apply to a session",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx := cmd.Context()
			var pins []store.PinRecord
			if len(args) == 0 {
				err = a.withStore(ctx, func(st *store.Store) error {
					pins, err = st.Pins(ctx)
					return err
				})
			} else {
				err = a.withSession(ctx, args[0], func(st *store.Store, s store.Session) error {
					d, err := st.Directives(ctx, s.ID)
					if err == nil {
						pins, err = st.Pins(ctx)
					}
					pins = slices.DeleteFunc(pins, func(pin store.PinRecord) bool { return !slices.Contains(d.Pins, pin.Pin) })
					return err
				})
			}
			if err != nil {
				return err
			}
			var lines []string
			for _, pin := range pins {
				scope := "session " + pin.Session
				if pin.Workspace != "" {
					scope = "workspace " + pin.Workspace
				}
				lines = append(lines, fmt.Sprintf("%d  (%s)  %s", pin.ID, scope, strings.ReplaceAll(pin.Text, "\n", "\n    ")))
			}
			return printResult(cmd, pins, cmp.Or(strings.Join(lines, "\n"), "No pins."), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	return cmd
}

func (a *app) unpinCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "unpin PIN",
		Short:   "Remove a pin, by its number, from all sessions that have it",
		Args:    cobra.ExactArgs(1),
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, args []string) error {
			number, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil {
				return fmt.Errorf("%q is no pin's number; `handoff pins` lists them", args[0])
			}
			err = a.withStore(cmd.Context(), func(st *store.Store) error { return st.Unpin(cmd.Context(), number) })
			if errors.Is(err, store.ErrNoPin) {
				return fmt.Errorf("%w; `handoff pins` lists them", err)
			} else if err != nil {
				return err
			}
			return printText(cmd.OutOrStdout(), "Unpinned.")
		},
	}
}
