package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/importer"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// defaultWindow is the least that applies to a file when neither a flag nor a server gives one.
const defaultWindow = 16 << 10

type compactFlags struct {
	upstreamFlags
	model, session string
	asJSON         bool
}

func (f *compactFlags) mechanical() bool { return f.url == "" && f.model == "" }

func (a *app) compactCommand() *cobra.Command {
	var flags compactFlags
	cmd := &cobra.Command{
		Use:   "compact FILE | --session ID",
		Short: "Print the handoff for a saved conversation, or compact a session at its next request",
		Long: "Print the Context Handoff for a saved conversation, with sizes on stderr. Nothing is stored.\n" +
			"With --upstream or --model, a model writes the summary. Without, the handoff is mechanical.\n" +
			"Unless --window or the server gives the window, it is 16k, doubled until the fixed prompt leaves a quarter free.",
		Example: "  handoff compact examples/session.json --window 8k\n  handoff compact session.json --upstream http://127.0.0.1:8080 --model qwen3",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (flags.session == "") == (len(args) == 0):
				return errors.New("give either a FILE or --session ID")
			case flags.session != "":
				return a.compactSession(cmd, flags.session)
			}
			return a.compactFile(cmd, args[0], flags)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.model, "model", "", "the `name` of the model that writes the summary (default: the file's)")
	cmd.Flags().StringVar(&flags.session, "session", "", "the `id` of a gateway session")
	cmd.Flags().BoolVar(&flags.asJSON, "json", false, "print the compacted request instead of the handoff")
	for _, name := range []string{"upstream", "window", "model", "json"} {
		cmd.MarkFlagsMutuallyExclusive("session", name)
	}
	return cmd
}

func (a *app) compactSession(cmd *cobra.Command, id string) error {
	return a.withSession(cmd.Context(), id, func(st *store.Store, s store.Session) error {
		if s.Source != store.SourceGateway {
			return fmt.Errorf("session %s does not run through the gateway, so it has no next request", s.ID)
		}
		if err := st.RequestCompaction(cmd.Context(), s.ID); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Session %s will be compacted at its next request.\n", s.ID)
		return nil
	})
}

func (a *app) compactFile(cmd *cobra.Command, path string, flags compactFlags) error {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	file, err := readConversation(path, stderr)
	if err != nil {
		return err
	}
	cfg, err := a.loadConfig(flags.url)
	if err != nil {
		return err
	}
	var routes route.Table
	if !flags.mechanical() {
		if routes, err = route.NewTable(cfg, int(flags.window), newLogger(stderr)); err != nil {
			return err
		}
		defer routes.Close()
	}
	r, err := fileRequest(ctx, cfg, routes, file, flags)
	if err != nil {
		return err
	}
	group := session.Group{Log: slog.New(slog.DiscardHandler), Report: func(_, _ string, attempt compact.Attempt) {
		fmt.Fprintf(stderr, "call %d: %s after %s; %d prompt tokens (%d cached), %d output\n", attempt.Number, cmp.Or(attempt.Code, "valid"),
			attempt.Took.Round(time.Second/10), attempt.PromptTokens, attempt.CacheRead, attempt.OutputTokens)
	}}
	s := group.Open(ctx, path)
	defer s.Close()
	if r.Route.Window(ctx) == 0 {
		r.Route = routes.Offline(file.Dialect, windowFor(s.AsIs(ctx, r).Plan.Budget.Fixed))
	}
	whole := s.AsIs(ctx, r)
	fmt.Fprintf(stderr, "%s: %d messages, about %d tokens\n%s\n", path, len(r.Transcript), whole.Record.Estimate, whole.Plan.Budget)
	if !flags.mechanical() {
		fmt.Fprintf(stderr, "Asking %s for the summary...\n", printable(r.Policy.SummarizationModel))
	}
	prompt, err := s.Prepare(ctx, r)
	if err != nil {
		return err
	}
	plan := prompt.Plan
	// Whoever names a server wants to hear that it is the server that failed.
	if code := compact.Code(plan.Failure); code == "transport" || code == "refused" || code != "" && plan.Handoff() == nil && !errors.Is(plan.Failure, compact.ErrNotSmaller) {
		return fmt.Errorf("the model wrote no summary: %w", plan.Failure)
	}
	fmt.Fprintln(stderr, plan.Report())

	if flags.asJSON {
		_, err = cmd.OutOrStdout().Write(append(compactedRequest(file, prompt.Out), '\n'))
	} else if h := prompt.Surface.Handoff(); h != nil {
		err = printText(cmd.OutOrStdout(), h.Text)
	}
	return err
}

// windowFor returns the default window for a fixed prompt of some size.
func windowFor(fixed int) int {
	window := defaultWindow
	for fixed > window*3/4 {
		window *= 2
	}
	return window
}

func readConversation(path string, stderr io.Writer) (*importer.Conversation, error) {
	file, err := importer.Read(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range file.Warnings {
		fmt.Fprintln(stderr, "warning:", warning)
	}
	if len(file.Events) == 0 {
		return nil, fmt.Errorf("%s holds no messages", path)
	}
	return file, nil
}

// fileRequest describes a file to a session. No server has it in its cache, so a
// model gets it as a transcript, as on a separate summary route.
func fileRequest(ctx context.Context, cfg *config.Config, routes route.Table, file *importer.Conversation, flags compactFlags) (session.Request, error) {
	model, window := cmp.Or(flags.model, file.Request.Model), int(flags.window)
	policy := cfg.Policy(cfg.DefaultName(), model)
	switch u := routes.Default(); {
	case flags.mechanical():
		policy.SummarizationProvider, policy.SummarizationModel = "", ""
	case u == nil:
		return session.Request{}, errors.New("--model needs a server: give --upstream URL, or set upstreams.default.url")
	case model == "":
		return session.Request{}, errors.New("the file names no model: give --model NAME")
	default:
		window = u.Target(model).Window(ctx)
		if flags.model != "" || policy.SummarizationModel == "" {
			policy.SummarizationProvider, policy.SummarizationModel = config.DefaultUpstream, model
		}
	}
	log := conversation.NewLog(file.Events)
	return session.Request{
		Envelope: session.EnvelopeOf(config.DefaultUpstream, file.Request),
		Route:    routes.Offline(file.Dialect, window),
		Policy:   policy, Log: log.Snapshot(), Transcript: log.Transcript(), Manual: true,
	}, nil
}

func compactedRequest(file *importer.Conversation, out wire.Outgoing) []byte {
	for i, m := range out.Messages {
		if m.Raw != "" {
			out.Messages[i] = export.In(file.Dialect, m)
		}
	}
	return []byte(file.Dialect.Encode(file.Request, out).String())
}
