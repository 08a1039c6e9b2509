package tokens

import "math"

// Tokenizers differ from the estimate by this much at most. Counts outside
// the range are totals over several calls, or of a truncated prompt.
const (
	minRatio = 0.55
	maxRatio = 2.2
)

// A Meter converts estimates into one model's tokens. It is a value: the zero
// Meter knows nothing yet, and observing a count returns a better one.
type Meter struct {
	// Estimated and Reported describe the last prompt that the server counted.
	Estimated, Reported int
}

func (m Meter) ratio() float64 {
	if m.Estimated == 0 {
		return 1
	}
	return float64(m.Reported) / float64(m.Estimated)
}

// Tokens converts an estimate into the model's tokens.
func (m Meter) Tokens(estimate int) int { return int(math.Round(float64(estimate) * m.ratio())) }

// Estimate converts the model's tokens into the estimate's scale.
func (m Meter) Estimate(tokens int) int { return int(float64(tokens) / m.ratio()) }

// Margin is how many tokens more than Tokens(estimate) a prompt may hold. It
// grows with the part of the prompt that the server has not yet counted.
func (m Meter) Margin(estimate int) int {
	if m.Estimated == 0 {
		return estimate / 8
	}
	unseen := min(estimate/2, max(estimate-m.Estimated, m.Estimated-estimate))
	return m.Tokens(estimate/50 + unseen/4)
}

// Observe takes the usage that a server reported for a prompt, and ignores it
// if it is implausible or too small to say anything about the tokenizer.
func (m Meter) Observe(estimated, reported int) Meter {
	next := Meter{estimated, reported}
	if estimated < 200 || next.ratio() < minRatio || next.ratio() > maxRatio {
		return m
	}
	// A tokenizer does not change from one turn to the next; billing totals do.
	if m.Estimated > 0 && reported > m.Tokens(estimated)*8/5 {
		return m
	}
	return next
}

// Refused takes a refusal's word that a prompt holds more than limit tokens.
// It assumes an eighth more, so that the next try is clearly smaller.
func (m Meter) Refused(estimated, limit int) Meter {
	tokens := limit * 9 / 8
	if estimated == 0 || m.Tokens(estimated) >= tokens {
		return m
	}
	return Meter{estimated, tokens}
}

// SmallestWindow keeps a guess from making a model unusable.
const SmallestWindow = 4096

// GuessWindow returns a window for a server that refused a prompt and named
// none. The last prompt that it took is a safe guess.
func (m Meter) GuessWindow(refused int) int {
	size := m.Tokens(refused)
	return max(min(m.Reported, size*9/10), size/2, SmallestWindow)
}

// Truncated reports whether usage is so low that the server must have dropped
// part of the prompt. Tiny counts are placeholders, and prove nothing.
func (m Meter) Truncated(estimated, reported int) bool {
	return reported >= 1000 && float64(reported) < minRatio*float64(m.Tokens(estimated))
}
