package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/wire"
)

// An outcome is what came of one probe under one policy.
type outcome struct {
	Conversation string   `json:"conversation"`
	Policy       string   `json:"policy"`
	Kind         string   `json:"kind"`
	Want         []string `json:"want"`
	// Shown is set if the first request held a wanted name. It needs no model.
	Shown bool `json:"shown"`
	// Searched is set if the model called a history tool, and Found if a result held a wanted name.
	Searched bool `json:"searched"`
	Found    bool `json:"found"`
	Right    bool `json:"right"`

	Reply string `json:"reply"`
	Error string `json:"error,omitempty"`
}

// judge scores a probe by the requests that the model had for it, and by its
// reply. A step counts only what the reply passes to tools.
func judge(p probe, rounds []string, reply *conversation.Message, failure error) outcome {
	o := outcome{Kind: "question", Want: p.want, Shown: p.in(rounds[0])}
	answer := said
	if p.question == "" {
		o.Kind, answer = "step", passed
	}
	for _, round := range rounds[1:] {
		for _, result := range lookups(round) {
			o.Searched, o.Found = true, o.Found || p.in(result)
		}
	}
	if failure != nil {
		o.Error = failure.Error()
		return o
	}
	o.Reply, o.Right = reply.FullText(), p.in(answer(reply.Content))
	return o
}

// lookups returns the results of the history tools in a request.
func lookups(body string) (results []string) {
	request, err := chat.Parse(body, nil)
	if err != nil {
		return nil
	}
	hidden := map[string]bool{}
	for _, m := range request.Messages {
		for _, call := range m.Calls {
			hidden[call.ID] = wire.Hides(history.All(), call.Name)
		}
		if hidden[m.CallID] {
			results = append(results, m.Text)
		}
	}
	return results
}

func (o outcome) String() string {
	return fmt.Sprintf("%s, %s, %s: shown %t, searched %t, found %t, right %t %s",
		o.Conversation, o.Policy, o.Kind, o.Shown, o.Searched, o.Found, o.Right, o.Error)
}

// totals has a row for each kind of probe under each policy.
func totals(outcomes []outcome) string {
	var rows []string
	counts := map[string][]int{}
	for _, o := range outcomes {
		row := o.Kind + "\t" + o.Policy
		if counts[row] == nil {
			rows, counts[row] = append(rows, row), make([]int, 6)
		}
		for column, holds := range []bool{true, o.Shown, o.Searched, o.Found, o.Right, o.Error != ""} {
			if holds {
				counts[row][column]++
			}
		}
	}
	slices.Sort(rows)
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kind\tpolicy\tprobes\tshown\tsearched\tfound\tright\terrors")
	for _, row := range rows {
		fmt.Fprint(table, row)
		for _, n := range counts[row] {
			fmt.Fprintf(table, "\t%d", n)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a Builder takes anything
	return b.String()
}
