package document

import (
	"regexp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

var (
	slashes = strings.NewReplacer(`\\`, "/", `\`, "/")
	// pathLead matches what says only where a path starts from.
	pathLead = regexp.MustCompile(`^([~.]*/|[@-])+`)
	// midName matches text that stops inside a name, and escapeEnd text that only seems to.
	midName   = regexp.MustCompile(`\w[.-]?$`)
	escapeEnd = regexp.MustCompile(`(/[nrt]|\[[\d;]*m)$`)
	midPath   = regexp.MustCompile(`\w/$`)
	moreName  = regexp.MustCompile(`^[.-]?\w`)
	morePath  = regexp.MustCompile(`^/\w`)
)

// fold puts text in the form in which terms are sought: lower case, with forward slashes.
func fold(text string) string { return slashes.Replace(strings.ToLower(text)) }

// knowsPath reports whether the session shows a path as a whole, perhaps under
// some folder, or shows its folder and the rest of it as belonging together.
func (w *Witness) knowsPath(cited string) bool {
	path := pathLead.ReplaceAllString(fold(cited), "")
	if w.shows(func(text string) bool { return showsPath(text, path, nil, nil) }) {
		return true
	}
	for i, c := range path {
		if c == '/' && w.joins(path[:i], path[i+1:], cited[0] == '/') {
			return true
		}
	}
	return false
}

// joins reports whether rest is known to be a path that starts in folder.
func (w *Witness) joins(folder, rest string, absolute bool) bool {
	hasFolder := func(text string) bool { return showsPath(text, folder, nil, morePath) }
	hasRest := func(text string) bool { return showsPath(text, rest, midPath, nil) }
	if !w.shows(hasRest) {
		return false
	}
	// A bare name may be in any folder. A longer path is taken to start at the project's.
	if absolute && strings.Contains(rest, "/") && w.shows(func(text string) bool { return showsPath(text, folder, midPath, nil) }) {
		return true
	}
	var listings []string // the calls whose results show rest
	return w.any(func(e *conversation.Event, text string) bool {
		isSetting := e.Role == conversation.System || len(e.States) > 0
		if hasFolder(text) && (hasRest(text) || absolute && isSetting) {
			return true
		}
		if e.Role == conversation.Tool && hasRest(text) {
			listings = append(listings, e.CallID)
		}
		return slices.ContainsFunc(e.Calls, func(call conversation.Call) bool {
			return slices.Contains(listings, call.ID) && hasFolder(fold(call.Arguments))
		})
	})
}

// showsPath reports whether text has path with its first and last names whole.
// NotBefore and notAfter, if given, must not match what stands on those sides of it.
func showsPath(text, path string, notBefore, notAfter *regexp.Regexp) bool {
	const reach = 12 // bytes that the patterns need
	for from := 0; path != ""; {
		i := strings.Index(text[from:], path)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(path)
		before, after := text[max(0, start-reach):start], text[end:min(len(text), end+reach)]
		whole := (!midName.MatchString(before) || escapeEnd.MatchString(before)) && !moreName.MatchString(after)
		if whole && (notBefore == nil || !notBefore.MatchString(before)) && (notAfter == nil || !notAfter.MatchString(after)) {
			return true
		}
		from = start + 1
	}
	return false
}
