// Package mcp offers the history tools to any agent that speaks the Model
// Context Protocol.
package mcp

import (
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/handoff/handoff/internal/history"
)

// Options describe one server.
type Options struct {
	// Workspace is the only one whose sessions can be seen.
	Workspace string
	// Room is how many tokens the model has for conversation, or 0 if that is unknown.
	Room    int
	Version string
}

// MCP does not say which conversation a call comes from.
const instructions = "These tools search the stored conversations of this workspace. " +
	"Without session_id they use the most recently active one; results name their session."

// NewServer returns a server that acts for the person who has the data folder,
// and so sees every owner's sessions in the workspace.
func NewServer(tools *history.Tools, o Options) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "handoff", Version: o.Version}, &sdk.ServerOptions{Instructions: instructions})
	caller := history.Caller{Workspace: o.Workspace, AnyOwner: true, Tokens: history.ResultTokens(o.Room)}
	offered := history.All()
	if o.Room > 0 {
		offered = history.Offered(o.Room)
	}
	for _, tool := range offered {
		// Unlike sdk.AddTool, this method leaves the arguments to Run, which
		// accepts more than the schema advertises.
		server.AddTool(&sdk.Tool{
			Name:        tool.Name,
			Description: tool.Description,
			InputSchema: json.RawMessage(tool.Parameters),
			Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
		}, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			text, failed := tools.Run(ctx, caller, tool.Name, string(r.Params.Arguments))
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}, IsError: failed}, nil
		})
	}
	return server
}
