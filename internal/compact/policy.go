package compact

import "github.com/handoff/handoff/internal/clients"

// Policy is the `compaction:` settings as they apply to one model.
type Policy struct {
	// Auto allows handoffs that nobody asked for.
	Auto bool
	// FitToWindow scales MaxTokens and the tail down to the room.
	FitToWindow bool
	// ThresholdRatio is the share of the room at which a handoff is due.
	ThresholdRatio float64
	// RetainTokens bounds the verbatim tail, unless RetainRatio is set.
	RetainTokens int
	// RetainRatio, if positive, gives the tail as a share of the window.
	RetainRatio float64
	// MaxTokens bounds the model's part of a handoff.
	MaxTokens int
	// CompactionRetries counts further passes while still over the trigger.
	CompactionRetries int
	// MaxOverflowRetries counts recoveries from a server's overflow error.
	MaxOverflowRetries int
	// SummarizationProvider and SummarizationModel name a separate summary
	// route. Both are empty when the conversation's own model writes.
	SummarizationProvider, SummarizationModel string
	// AlwaysSummarize has the model write every handoff, though a trail would do.
	AlwaysSummarize bool
	// Fallback allows a mechanical handoff when no valid summary can be had.
	Fallback bool
	// InjectedTags is `clients.injectedTags`, for the ledger.
	InjectedTags clients.Tags
}

// DefaultPolicy returns the settings that apply when none are given.
func DefaultPolicy() Policy {
	return Policy{
		Auto:               true,
		FitToWindow:        true,
		ThresholdRatio:     0.8,
		RetainTokens:       16000,
		MaxTokens:          8192,
		CompactionRetries:  1,
		MaxOverflowRetries: 1,
		Fallback:           true,
	}
}
