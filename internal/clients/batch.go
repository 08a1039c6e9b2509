package clients

import (
	"cmp"
	"strings"
)

// batchedCalls returns a call for each item of a tool that takes a list.
func batchedCalls(tool, list string, args arguments) (calls []nestedCall) {
	for _, item := range args.list(list) {
		if text, ok := item.lookup("text"); ok {
			item = arguments{"input": text}
		}
		calls = append(calls, nestedCall{tool, item})
	}
	if calls == nil {
		return []nestedCall{{tool, args}}
	}
	return calls
}

// resultsFor returns the result of each action of one call.
func resultsFor(actions []*Action, whole result) []result {
	var items []arguments
	if len(actions) > 0 && known.batches[actions[0].Tool] != "" {
		whole.failed = whole.failed || strings.HasPrefix(whole.text, `{"error":`)
		if !decode(whole.text, &items) || len(items) != len(actions) {
			items = nil
		}
	}
	results := make([]result, len(actions))
	for i := range results {
		if results[i], results[i].shared = whole, len(actions) > 1; items != nil {
			text := strings.TrimSpace(cmp.Or(items[i].text("result"), items[i].text("error")))
			results[i] = result{text: text, failed: items[i]["success"] == false, succeeded: items[i]["success"] == true}
		}
	}
	return results
}
