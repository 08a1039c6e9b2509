package config

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/handoff/handoff/internal/relay"
)

func relaySection(p *relay.Policy) field {
	summary := section("summary",
		text("provider", &p.Summary.Provider),
		text("model", &p.Summary.Model),
		positive("maxInputChars", &p.Summary.MaxInputChars),
		tokenCount("maxOutputTokens", &p.Summary.MaxOutputTokens, 1),
		positive("timeoutMs", &p.Summary.TimeoutMs),
	)
	decodeSummary := summary.decode
	summary.decode = func(n *node) error {
		if err := decodeSummary(n); err != nil || (p.Summary.Provider == "") == (p.Summary.Model == "") {
			return err
		}
		return cmp.Or(n.given("provider"), n.given("model")).errorf("give both provider and model, or neither")
	}
	return section("relay",
		tokenCount("thresholdTokens", &p.ThresholdTokens, relay.LeastThreshold),
		choice("metric", &p.Metric, relay.MetricTotal, relay.MetricContext),
		boolean("onlyCompletedTurns", &p.OnlyCompletedTurns),
		boolean("summarizeSubagentSessions", &p.SummarizeSubagentSessions),
		count("maxConsecutiveFailures", &p.MaxConsecutiveFailures),
		boolean("dryRun", &p.DryRun),
		summary,
		section("handoff",
			text("provider", &p.Handoff.Provider),
			choice("delivery", &p.Handoff.Delivery, relay.DeliveryParent, relay.DeliveryCaller),
			text("labelPrefix", &p.Handoff.LabelPrefix),
			value("promptTemplate", &p.Handoff.PromptTemplate, func(s string) (string, error) { return s, relay.CheckTemplate(s) }, strconv.Quote),
		),
	)
}

func positive(name string, p *int) field {
	return value(name, p, func(s string) (int, error) {
		n, err := strconv.ParseInt(s, 10, 32)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("want a whole number, 1 or more, not %q", s)
		}
		return int(n), nil
	}, strconv.Itoa)
}
