package console

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/config"
)

// An input is a text field as it was typed, and what is wrong with it.
type input struct {
	Name, Value string
	Problem     phrase
}

// grouped matches a number as the pages print it.
var grouped = regexp.MustCompile(`^\s*\d{1,3}(,\d{3})+\s*$`)

// tokens reads a count such as 8192, 8,192 or 8k, which must be above 0 unless zero is allowed.
func (in *input) tokens(allowZero bool) int {
	var n config.Tokens
	text := in.Value
	if grouped.MatchString(text) {
		text = strings.ReplaceAll(text, ",", "")
	}
	switch err := n.Set(text); {
	case allowZero && err != nil:
		in.Problem = phrase("Enter a whole number of tokens, such as 8192 or 8k.")
	case !allowZero && (err != nil || n == 0):
		in.Problem = phrase("Enter a whole number above 0, such as 8192 or 8k.")
	}
	return int(n)
}

// ratio reads a percentage from 1 to 100. It refuses 0.8, which was probably meant as 80.
func (in *input) ratio() float64 {
	digits := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(in.Value), "%"))
	r, err := strconv.ParseFloat(digits+"e-2", 64) // dividing by 100 would add a rounding error
	if err != nil || r < 0.01 || r > 1 {
		in.Problem = phrase("Enter a percentage from 1 to 100, such as 80.")
	}
	return r
}

// A budgetForm is the settings that the page can change.
type budgetForm struct {
	Summary, Tail, Threshold input
	Fit                      bool
	// Version is that of the config file when the form was filled.
	Version string
}

func formOf(b config.Budget, version string) budgetForm {
	return budgetForm{
		Summary:   input{Name: "maxTokens", Value: strconv.Itoa(b.MaxTokens)},
		Tail:      input{Name: "retainTokens", Value: strconv.Itoa(b.RetainTokens)},
		Threshold: input{Name: "threshold", Value: strconv.FormatFloat(100*b.ThresholdRatio, 'g', 12, 64)},
		Fit:       b.FitToWindow,
		Version:   version,
	}
}

// fill takes what the browser sent, and reports whether it is a valid budget.
func (f *budgetForm) fill(values url.Values) (config.Budget, bool) {
	for _, in := range []*input{&f.Summary, &f.Tail, &f.Threshold} {
		in.Value = values.Get(in.Name)
	}
	f.Fit, f.Version = values.Has("fitToWindow"), values.Get("version")
	b := config.Budget{MaxTokens: f.Summary.tokens(false), RetainTokens: f.Tail.tokens(true), ThresholdRatio: f.Threshold.ratio(), FitToWindow: f.Fit}
	return b, f.Summary.Problem+f.Tail.Problem+f.Threshold.Problem == ""
}
