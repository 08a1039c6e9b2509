package clients

import "testing"

func TestASieveStopsOnlyWhatCannotMatch(t *testing.T) {
	for _, tt := range []struct{ pattern, matching, stopped string }{
		{`^Exit code (\d+)`, "Exit code 1", "Exit 1"},
		{`(?:^|\n)(?:passed|failed)+ in \d`, "failed in 3", "skipped in 3"},
		{`(?:error: )?denied`, "denied", "error: "},
		{`(?i:error): \S|panic`, "ERROR: x", "ERROR"},
		{`(?i)denied|refused`, "Refused", ""},
		{`failed|\d`, "7", ""},
	} {
		s := sieveFor(re(tt.pattern))
		if !s.passes(tt.matching) || tt.stopped != "" && s.passes(tt.stopped) {
			t.Errorf("%s has the sieve %q", tt.pattern, s)
		}
	}
}
