package upstream

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Retryable reports whether a failed request may succeed if sent again, and
// how long the server asks us to wait first: 0 if it does not say. The wait
// may be longer than a caller cares to spend.
func Retryable(status int, header http.Header) (wait time.Duration, ok bool) {
	advice := strings.ToLower(header.Get("X-Should-Retry"))
	transient := status == http.StatusRequestTimeout || status == http.StatusConflict ||
		status == http.StatusTooManyRequests || status >= http.StatusInternalServerError ||
		// OpenRouter, while requests in flight hold the account's credit.
		status == http.StatusPaymentRequired && header.Get("Retry-After") != ""
	if status < http.StatusBadRequest || advice == "false" || !transient && advice != "true" {
		return 0, false
	}
	return retryAfter(header), true
}

func retryAfter(header http.Header) time.Duration {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	if wait, ok := parseWait(header.Get("Retry-After"), time.Second); ok {
		return wait
	}
	if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

func parseWait(value string, unit time.Duration) (time.Duration, bool) {
	const longest = 24 * time.Hour // keeps the conversion in range
	n, err := strconv.ParseFloat(value, 64)
	if err == nil && n >= 0 {
		return time.Duration(min(n*float64(unit), float64(longest))), true
	}
	return 0, false
}
