package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Retention is the `retention:` section.
type Retention struct {
	// MaxAge is how long an unused session is kept, or 0 for ever.
	MaxAge time.Duration
}

func retentionSection(r *Retention) field {
	parse := func(text string) (time.Duration, error) {
		if text == "" {
			return 0, nil
		}
		return ParseMaxAge(text)
	}
	return section("retention", value("maxAge", &r.MaxAge, parse, formatAge))
}

const day = 24 * time.Hour

// ParseAge reads a duration, which may be in whole days.
func ParseAge(text string) (time.Duration, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	if days, ok := strings.CutSuffix(lower, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			lower = fmt.Sprint(24*n, "h")
		}
	}
	age, err := time.ParseDuration(lower)
	if err != nil || age <= 0 {
		return 0, fmt.Errorf("want a period such as 90m, 12h or 7d, not %q", text)
	}
	return age, nil
}

// ParseMaxAge is like ParseAge, for an age at which sessions are erased. It refuses minutes that
// could be meant as months.
func ParseMaxAge(text string) (time.Duration, error) {
	age, err := ParseAge(text)
	if err == nil && age < time.Hour && strings.HasSuffix(strings.ToLower(strings.TrimSpace(text)), "m") {
		return 0, fmt.Errorf("%q is minutes, not months: give days, such as 180d, or %v if you mean minutes", text, age)
	}
	return age, err
}

func formatAge(age time.Duration) string {
	switch {
	case age == 0:
		return ""
	case age%day == 0:
		return fmt.Sprintf("%dd", age/day)
	}
	return age.String()
}
