package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/store"
)

// completeArguments has shells offer session ids wherever a command's usage
// line or a flag asks for one, and files only where it takes one.
func (a *app) completeArguments(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		for _, flag := range []string{"session", "from"} {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, a.sessionIDs) // it is there, and has none yet
			}
		}
		a.completeArguments(cmd)
		if !takesFiles.MatchString(cmd.Use) {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		if !takesID.MatchString(cmd.Use) {
			continue
		}
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 && !strings.HasSuffix(cmd.Use, "ID...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.sessionIDs(cmd, args, prefix)
		}
	}
}

var (
	takesFiles = regexp.MustCompile(`FILE|PATH|AGENT`)
	takesID    = regexp.MustCompile(`^\S+ \[?ID`)
)

// Shells expand what they are offered, and an imported id can be any text.
var plainWord = regexp.MustCompile(`^[\w.-]+$`)

func (a *app) sessionIDs(cmd *cobra.Command, _ []string, prefix string) (ids []string, directive cobra.ShellCompDirective) {
	if directive = cobra.ShellCompDirectiveNoFileComp; strings.HasSuffix(cmd.Use, "|FILE") {
		directive = cobra.ShellCompDirectiveDefault
	}
	if dir, err := a.dataDir(); err != nil || !store.Exists(dir) { // pressing Tab must not create one
		return nil, directive
	}
	err := a.withStore(cmd.Context(), func(st *store.Store) error {
		sessions, err := st.Sessions(cmd.Context())
		for _, s := range sessions {
			if strings.HasPrefix(s.ID, prefix) && plainWord.MatchString(s.ID) {
				ids = append(ids, s.ID)
			}
		}
		return err
	})
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return ids, directive
}
