package main

import (
	"context"
	"fmt"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/mcp"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) mcpCommand() *cobra.Command {
	var (
		workspace string
		room      config.Tokens
	)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Offer the history tools to an MCP client, on standard input and output",
		Long: `Offer the history tools to an MCP client, on standard input and output.

The tools see the sessions of one workspace. A call without session_id means
the most recently used of them.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if scope, ok := insideRun(); ok && !cmd.Flags().Changed("workspace") {
				workspace = scope.workspace
			}
			return a.withStore(cmd.Context(), func(st *store.Store) error {
				var indexing sync.WaitGroup
				defer indexing.Wait()
				ctx, stop := context.WithCancel(cmd.Context())
				defer stop()
				indexing.Go(func() {
					if err := st.CatchUp(ctx); err != nil && ctx.Err() == nil {
						fmt.Fprintln(cmd.ErrOrStderr(), "handoff:", err)
					}
				})
				options := mcp.Options{Workspace: store.Workspace(workspace), Room: int(room), Version: cmd.Root().Version}
				if err := mcp.NewServer(history.New(st), options).Run(ctx, &sdk.StdioTransport{}); ctx.Err() == nil {
					return err
				}
				return nil // a signal is how many clients stop a server
			})
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", ".", "the project's `folder`, or the name of a gateway workspace")
	cmd.Flags().Var(&room, "room", "the model's window less its system text and tools, such as 8k; sizes the results")
	return cmd
}
