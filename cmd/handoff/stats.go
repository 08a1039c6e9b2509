package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

func (a *app) statsCommand() *cobra.Command {
	var (
		since  moment
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "stats [ID]",
		Short: "Count the turns, handoffs, waiting and server work of a session, or of all",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report := func(st *store.Store, s store.Session) error {
				stats, err := st.Stats(cmd.Context(), s.ID, since.Time)
				if err != nil {
					return err
				}
				f := figuresOf(stats)
				return printResult(cmd, f, f.String(), asJSON)
			}
			if len(args) == 1 {
				return a.withSession(cmd.Context(), args[0], report)
			}
			return a.withStore(cmd.Context(), func(st *store.Store) error { return report(st, store.Session{}) })
		},
	}
	since.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	return cmd
}

// figures are what `handoff stats` prints.
type figures struct {
	Sessions int `json:"sessions"`
	Turns    int `json:"turns"`
	Lookups  int `json:"lookups"`
	Handoffs struct {
		Summarised int `json:"summarised"`
		Trail      int `json:"trail"`
		Mechanical int `json:"mechanical"`
		Amended    int `json:"amended"`
	} `json:"handoffs"`
	SummaryCalls       int     `json:"summaryCalls"`
	FailedSummaryCalls int     `json:"failedSummaryCalls"`
	WaitedSeconds      float64 `json:"waitedSeconds"`
	TurnTokens         work    `json:"turnTokens"`
	SummaryTokens      work    `json:"summaryTokens"`
	CacheShare         float64 `json:"cacheShare"`
}

// work is what a server did, in its own tokens.
type work struct {
	Prefilled int `json:"prefilled"`
	Cached    int `json:"cached"`
	Output    int `json:"output"`
}

func workOf(u compact.Usage) work { return work{max(0, u.Prompt-u.Cached), u.Cached, u.Output} }

func (w work) String() string {
	return fmt.Sprintf("%d tokens read, %d cached, %d written", w.Prefilled, w.Cached, w.Output)
}

func figuresOf(s store.Stats) figures {
	f := figures{
		Sessions: s.Sessions, Turns: s.Turns, Lookups: s.Lookups,
		SummaryCalls: s.SummaryCalls, FailedSummaryCalls: s.FailedSummaryCalls, WaitedSeconds: s.Waited.Seconds(),
		TurnTokens: workOf(s.ForTurns), SummaryTokens: workOf(s.ForSummaries),
		CacheShare: float64(s.ForTurns.Cached+s.ForSummaries.Cached) / float64(max(1, s.ForTurns.Prompt+s.ForSummaries.Prompt)),
	}
	f.Handoffs.Summarised = s.Handoffs[conversation.Summarised]
	f.Handoffs.Trail = s.Handoffs[conversation.Trailed]
	f.Handoffs.Mechanical = s.Handoffs[conversation.Mechanical]
	f.Handoffs.Amended = s.Handoffs[conversation.Amended]
	return f
}

func (f figures) String() string {
	h := f.Handoffs
	return strings.Join([]string{
		fmt.Sprintf("sessions       %d", f.Sessions),
		fmt.Sprintf("turns          %d", f.Turns),
		fmt.Sprintf("lookups        %d", f.Lookups),
		fmt.Sprintf("handoffs       %d with a new summary, %d with a trail, %d mechanical, %d amended", h.Summarised, h.Trail, h.Mechanical, h.Amended),
		fmt.Sprintf("summary calls  %d, of which %d failed", f.SummaryCalls, f.FailedSummaryCalls),
		fmt.Sprintf("waited         %.1f s for summaries", f.WaitedSeconds),
		fmt.Sprintf("for turns      %v", f.TurnTokens),
		fmt.Sprintf("for summaries  %v", f.SummaryTokens),
		fmt.Sprintf("cache share    %.0f%%", 100*f.CacheShare),
	}, "\n")
}
