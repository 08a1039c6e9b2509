// Package doctor says whether Handoff will work with a server and an agent, and
// what to do if not. Nothing that it reports holds a key or conversation text.
package doctor

import (
	"fmt"
	"slices"
	"strings"
)

// A Status says how a check came out.
type Status string

// The statuses.
const (
	OK   Status = "ok"
	Warn Status = "warn" // it may work, or work badly
	Fail Status = "fail" // it will not work
)

// A Finding is the outcome of one check.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// Remedy says what to do about a problem, unless Detail does.
	Remedy string `json:"remedy,omitempty"`
}

func passed(check, format string, args ...any) Finding {
	return Finding{Check: check, Status: OK, Detail: fmt.Sprintf(format, args...)}
}

// A Report is findings, in the order in which they are to be read.
type Report []Finding

// Failed reports whether something will not work.
func (r Report) Failed() bool {
	return slices.ContainsFunc(r, func(f Finding) bool { return f.Status == Fail })
}

// Problems returns the findings that are not OK.
func (r Report) Problems() Report {
	return slices.DeleteFunc(slices.Clone(r), func(f Finding) bool { return f.Status == OK })
}

// String gives a line for each finding, and another for its remedy.
func (r Report) String() string {
	const line = "%-4s  %-8s  %s\n"
	var text strings.Builder
	for _, f := range r {
		fmt.Fprintf(&text, line, f.Status, f.Check, f.Detail)
		if f.Remedy != "" {
			fmt.Fprintf(&text, line, "", "", "-> "+f.Remedy)
		}
	}
	return text.String()
}

// some lists names, as far as a line has room for them.
func some(names []string) string {
	const few = 5
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}
