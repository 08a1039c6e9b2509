package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

// A report gathers a trial's measurements, and prints each as it comes.
type report struct {
	progress io.Writer
	mu       sync.Mutex

	Turns    []turn            `json:"turns"`
	Attempts []compact.Attempt `json:"attempts"`
	// Refusals counts the turns that the server refused, as it does an overflow.
	Refusals int `json:"refusals"`
	// Written counts the handoffs with a new summary, and Mechanical the others.
	Written    int `json:"written"`
	Mechanical int `json:"mechanical"`
}

// A turn holds a prompt's size as estimated, as calibrated and as the server counted it.
type turn struct {
	Estimate int `json:"estimate"`
	// Calibrated is 0 until the server has counted a prompt of the conversation.
	Calibrated int `json:"calibrated"`
	Counted    int `json:"counted"`
}

func (r *report) begin(name string, window int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(r.progress, "%s, in a window of %d\n", name, window)
}

func (r *report) turn(sent *store.Request, meter tokens.Meter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := turn{Estimate: sent.Estimate, Counted: sent.Usage.Prompt}
	if meter != (tokens.Meter{}) {
		t.Calibrated = meter.Tokens(sent.Estimate)
	}
	r.Turns = append(r.Turns, t)
	fmt.Fprintf(r.progress, "  turn: counted %d, cached %d, estimate %d, calibrated %d\n", t.Counted, sent.Usage.Cached, t.Estimate, t.Calibrated)
}

func (r *report) refusal(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Refusals++
	fmt.Fprintf(r.progress, "  turn: refused with HTTP %d\n", status)
}

func (r *report) attempt(a compact.Attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.Attempts = append(r.Attempts, a)
	fmt.Fprintf(r.progress, "  summary, attempt %d: %s; %s, cached %d of %d, wrote %d, %d ungrounded, %v\n",
		a.Number, cmp.Or(a.Code, "valid"), a.CacheAlignment, a.CacheRead, a.PromptTokens, a.OutputTokens, a.Ungrounded, a.Took.Round(time.Second))
}

// handoff counts a handoff, even one that could not be saved.
func (r *report) handoff(mechanical bool, unsaved error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if mechanical {
		r.Mechanical++
	} else {
		r.Written++
	}
	fmt.Fprintf(r.progress, "  handoff: %d written by the model so far, %d mechanical\n", r.Written, r.Mechanical)
	if unsaved != nil {
		fmt.Fprintf(r.progress, "  cannot save it: %v\n", unsaved)
	}
}

func (r *report) handoffs() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.Written + r.Mechanical
}

// String gives the totals, once the trial is over.
func (r *report) String() string {
	var summaries, first, valid, ungrounded, cached, prompt int
	codes := map[string]int{}
	for i, a := range r.Attempts {
		ends := i+1 == len(r.Attempts) || r.Attempts[i+1].Number == 1
		if ends && a.Code != "aborted" { // which says nothing of the model
			summaries++
		}
		if a.Code != "" {
			codes[a.Code]++
		} else if ends {
			valid++
			if !slices.ContainsFunc(r.Attempts[i+1-a.Number:i], func(a compact.Attempt) bool { return a.Code != "" }) {
				first++
			}
		}
		ungrounded, cached, prompt = ungrounded+a.Ungrounded, cached+a.CacheRead, prompt+a.PromptTokens
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "handoffs with a new summary\t%s\n", share(r.Written, r.Written+r.Mechanical))
	fmt.Fprintf(table, "summaries valid at the first attempt\t%s\n", share(first, summaries))
	fmt.Fprintf(table, "summaries valid after recovery\t%s\n", share(valid, summaries))
	fmt.Fprintf(table, "error codes\t%s\n", strings.TrimPrefix(fmt.Sprint(codes), "map"))
	fmt.Fprintf(table, "bullets dropped as ungrounded\t%d\n", ungrounded)
	fmt.Fprintf(table, "summary prompt tokens cached\t%s\n", share(cached, prompt))
	fmt.Fprintf(table, "turns refused\t%s\n", share(r.Refusals, r.Refusals+len(r.Turns)))
	fmt.Fprintf(table, "raw estimate / count\t%s\n", r.spread(func(t turn) int { return t.Estimate }))
	fmt.Fprintf(table, "calibrated estimate / count\t%s\n", r.spread(func(t turn) int { return t.Calibrated }))
	_ = table.Flush() // a Builder takes anything
	return b.String()
}

func share(part, whole int) string {
	if whole == 0 {
		return "no data"
	}
	return fmt.Sprintf("%d of %d (%.0f%%)", part, whole, 100*float64(part)/float64(whole))
}

// spread describes how an estimate compares with the server's count.
func (r *report) spread(estimate func(turn) int) string {
	var ratios []float64
	for _, t := range r.Turns {
		if estimate(t) > 0 && t.Counted > 0 {
			ratios = append(ratios, float64(estimate(t))/float64(t.Counted))
		}
	}
	if len(ratios) == 0 {
		return "no data"
	}
	slices.Sort(ratios)
	return fmt.Sprintf("median %.2f, from %.2f to %.2f in %d turns", ratios[len(ratios)/2], ratios[0], ratios[len(ratios)-1], len(ratios))
}
