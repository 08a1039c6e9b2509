package document

import (
	"slices"
	"strings"
)

// recentRemarks is the newest few distinct messages of some kind, oldest first.
type recentRemarks []remark

// with returns the list with r as its newest, in place of any that says the same.
func (l recentRemarks) with(r remark) recentRemarks {
	others := slices.DeleteFunc(l, func(old remark) bool { return old.text == r.text })
	return newest(append(others, r))
}

// quote returns the newest that fit the budget whole, in their order.
func (l recentRemarks) quote(budget int) string {
	var quotes []string
	for _, r := range slices.Backward(l) {
		if budget -= r.size; budget < 0 {
			break
		}
		quotes = append(quotes, r.String())
	}
	slices.Reverse(quotes)
	return strings.TrimSuffix(strings.Join(quotes, ""), "\n")
}
