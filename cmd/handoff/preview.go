package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/wire"
)

// defaultWindow is the least that applies to a file when neither a flag nor a server gives one.
const defaultWindow = 16 << 10

// A subject is a conversation whose handoff is only to be printed.
type subject struct {
	name, model string
	dialect     wire.Dialect
	body        *wire.Request
	request     session.Request
	// mechanical is set if no server is to be asked.
	mechanical bool
}

func (a *app) compactFile(cmd *cobra.Command, path string, flags compactFlags) error {
	file, err := readConversation(path, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	cfg, err := a.loadConfig(flags.url)
	if err != nil {
		return err
	}
	log := conversation.NewLog(file.Events)
	return preview(cmd, cfg, flags, subject{
		name: path, model: file.Request.Model, dialect: file.Dialect, body: file.Request, mechanical: flags.url == "" && flags.model == "",
		request: session.Request{Envelope: session.EnvelopeOf(config.DefaultUpstream, file.Request), Log: log.Snapshot(), Transcript: log.Transcript()},
	})
}

func (a *app) previewSession(cmd *cobra.Command, flags compactFlags) error {
	cfg, err := a.loadConfig(flags.url)
	if err != nil {
		return err
	}
	var of subject
	err = a.withStored(cmd.Context(), flags.session, func(s *session.Stored) error {
		next, latest := s.Next()
		of = subject{name: s.ID(), model: latest.Model(), dialect: latest.Dialect, body: latest.Body, request: next}
		flags.window = cmp.Or(flags.window, config.Tokens(latest.Record.Window))
		return nil
	})
	if err != nil {
		return err
	}
	if of.mechanical = flags.model == "" && cfg.Upstreams[cfg.DefaultName()].URL == ""; of.mechanical {
		fmt.Fprintln(cmd.ErrOrStderr(), "No server is set, so this preview has no new summary. Give --upstream URL for one.")
	}
	return preview(cmd, cfg, flags, of)
}

// preview prints the handoff that a conversation would get now, and stores nothing.
func preview(cmd *cobra.Command, cfg *config.Config, flags compactFlags, of subject) (err error) {
	ctx, stderr := cmd.Context(), cmd.ErrOrStderr()
	var routes route.Table
	if !of.mechanical {
		if routes, err = route.NewTable(cfg, int(flags.window), newLogger(stderr)); err != nil {
			return err
		}
		defer routes.Close()
	}
	r, err := of.on(ctx, cfg, routes, flags)
	if err != nil {
		return err
	}
	group := session.Group{Log: slog.New(slog.DiscardHandler), Report: func(_, _ string, attempt compact.Attempt) {
		fmt.Fprintf(stderr, "call %d: %s after %s; %d prompt tokens (%d cached), %d output\n", attempt.Number, cmp.Or(attempt.Code, "valid"),
			attempt.Took.Round(time.Second/10), attempt.PromptTokens, attempt.CacheRead, attempt.OutputTokens)
	}}
	s := group.Open(ctx, of.name)
	defer s.Close()
	if r.Route.Window(ctx) == 0 {
		r.Route = routes.Offline(of.dialect, windowFor(s.AsIs(ctx, r).Plan.Budget.Fixed))
	}
	whole := s.AsIs(ctx, r)
	fmt.Fprintf(stderr, "%s: %d messages, about %d tokens\n%s\n", printable(of.name), len(r.Transcript), whole.Record.Estimate, whole.Plan.Budget)
	if !of.mechanical {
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
	if flags.preview {
		fmt.Fprintln(stderr, "This is a preview: nothing was committed.")
	}

	if flags.asJSON {
		_, err = cmd.OutOrStdout().Write(append(of.encode(prompt.Out), '\n'))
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

// on returns the subject's request on its route. No server has it in its cache, so a
// model gets it as a transcript, as on a separate summary route.
func (of subject) on(ctx context.Context, cfg *config.Config, routes route.Table, flags compactFlags) (session.Request, error) {
	model, window := cmp.Or(flags.model, of.model), int(flags.window)
	policy := cfg.Policy(cfg.DefaultName(), model)
	switch u := routes.Default(); {
	case of.mechanical:
		policy.SummarizationProvider, policy.SummarizationModel = "", ""
	case u == nil:
		return session.Request{}, errors.New("--model needs a server: give --upstream URL, or set upstreams.default.url")
	case model == "":
		return session.Request{}, errors.New("the conversation names no model: give --model NAME")
	default:
		window = u.Target(model).Window(ctx)
		if flags.model != "" || policy.SummarizationModel == "" {
			policy.SummarizationProvider, policy.SummarizationModel = config.DefaultUpstream, model
		}
	}
	r := of.request
	r.Route, r.Policy, r.Manual, r.Focus = routes.Offline(of.dialect, window), policy, true, flags.focus
	return r, nil
}

func (of subject) encode(out wire.Outgoing) []byte {
	for i, m := range out.Messages {
		if m.Raw != "" {
			out.Messages[i] = export.In(of.dialect, m)
		}
	}
	return []byte(of.dialect.Encode(of.body, out).String())
}
