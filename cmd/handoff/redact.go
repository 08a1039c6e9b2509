package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/secret"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) redactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "redact",
		Short: "Erase a secret, read from standard input, and mask it from now on",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // cobra's own error would quote it
				return errors.New("the secret comes on standard input, so that the shell's history does not keep it")
			}
			return nil
		},
		PreRunE: onlyThePerson,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := cmd.ErrOrStderr()
			if isTerminal(cmd.InOrStdin()) {
				fmt.Fprintln(w, "Paste the secret, then press Enter and Ctrl-D.")
			}
			text, err := readText(cmd.InOrStdin(), secret.MaxInput)
			if err != nil {
				return err
			}
			secrets, short, err := secret.Lines(text)
			if err != nil {
				return fmt.Errorf("nothing was redacted: %w", err)
			}
			return a.withStore(cmd.Context(), func(st *store.Store) error {
				n, err := st.Redact(cmd.Context(), secrets)
				if err != nil {
					return err
				}
				fmt.Fprintf(w, "Events redacted: %d. Other records: %d. From now on the secret is masked wherever it turns up.\n", n.Events, n.Others)
				if n.Partial > 0 {
					fmt.Fprintf(w, "Messages or pins that still hold a part of it: %d. If that part is secret too, find it with `handoff search`, and redact it.\n", n.Partial)
				}
				if short > 0 {
					fmt.Fprintf(w, "Lines left alone, because they have fewer than %d characters: %d.\n", secret.MinLength, short)
				}
				a.nameCopies(w)
				fmt.Fprintln(w, "Backups, the agent's own logs and the model's server may still have it: change it if you can.")
				return nil
			})
		},
	}
}
