package clients

import (
	"cmp"
	"slices"
	"strings"
)

// What many agents have in common, and so what an unknown one is taken to mean.
func init() {
	register(agent{
		blocks: tags(spoken, "user_query", "user_request", "user_prompt"),
		forms: []form{
			{prefix: "<tool_response>", pattern: re(`(?s)>\s*(?P<output>.*?)\s*(?:</tool_response>)?$`), result: true},
			{prefix: "<tool_result", pattern: re(`(?s)>\s*(?P<output>.*?)\s*(?:</tool_results?>)?$`), result: true},
		},
		textCalls: []textCall{{pattern: re(`(?s)<tool_call>\s*(?P<json>\{.*?\})\s*</tool_call>`)}},
		statuses: []status{
			{pattern: re(`(?i)^(?:error: )?(?:the )?(?:user|operator) (?:has )?(?:denied|declined|rejected|refused|cancell?ed|did not (?:allow|approve))\b`), outcome: Refused},
			{pattern: re(`(?i)^(?:error: )?(?:(?:tool|call|command|execution|permission|request|action|was) )*(?:denied|declined|rejected|refused|blocked) by (?:the |a )?(?:user|policy|hook)`), outcome: Refused},
			{pattern: re(`^\{\s*"(?:exit_?[cC]ode|return_?[cC]ode)": ?(?P<code>-?\d+)`), of: shells},
			{pattern: re(`[,{]\s*"(?:exit_?[cC]ode|return_?[cC]ode)": ?(?P<code>-?\d+)\s*\}$`), last: true, of: shells},
		},
	})
}

var (
	openingTag = re(`^<([A-Za-z][\w.:-]*)(?:\s[^<>]*)?>`)
	// modeNote is the opening of a reminder that enters or leaves a mode that decides whether to edit.
	modeNote = re(`(?i)^[#\s]*(?:(?:you|are|have|now|no longer|in|(?:re-)?enter(?:ed|ing)|exited|left|switched to) )*` +
		`(?:plan|planning|read-only|ask|architect|act|build|edit) mode\b`)
	// observation opens a result only from an agent that writes calls as text.
	observation = re(`(?i)^\[?(?:observation|(?:tool|command|execution) (?:output|result|response))s?\b[^\n:\]]{0,40}[:\]]\s*`)
)

// outputLabel returns the opening by which text calls itself a result, if any.
func outputLabel(text string) string { return observation.FindString(head(text, 100)) }

// isUnknownElement reports whether text is one tagged block that no agent declares.
func isUnknownElement(text string, extra []block) bool {
	if _, rest, ok := cutElement(text); !ok || rest != "" {
		return false
	}
	size, _ := blockAt(text, slices.Concat(extra, blocksByInitial['<']), map[string]bool{})
	return size == 0
}

// cutElement cuts off the tagged block that text starts with, if there is one.
func cutElement(text string) (name, rest string, ok bool) {
	if !strings.HasPrefix(text, "<") {
		return "", text, false
	}
	open := openingTag.FindStringSubmatch(head(text, 400))
	if open == nil {
		return "", text, false
	}
	if rest, ok = text[len(open[0]):], true; !strings.HasSuffix(open[0], "/>") {
		_, rest, ok = strings.Cut(rest, "</"+open[1]+">")
	}
	if !ok {
		return "", text, false
	}
	return open[1], strings.TrimSpace(rest), true
}

// afterElements returns what follows the tagged blocks that text starts with.
func afterElements(text string) string {
	for ok := true; ok; {
		_, text, ok = cutElement(text)
	}
	return text
}

// Gist returns a person's words from where their prose begins.
func Gist(words string) string { return cmp.Or(afterElements(words), words) }

// withoutAttachments drops the tagged blocks before and after prose that look
// like a program's: their names are compounds, and the prose does not announce them.
func withoutAttachments(text string) string {
	compound := func(name string) bool { return strings.ContainsAny(name, "-_") }
	for {
		name, rest, ok := cutElement(text)
		if !ok || !compound(name) {
			break
		}
		text = rest
	}
	for strings.HasSuffix(text, ">") {
		name := text[strings.LastIndex(text, "</")+1 : len(text)-1]
		start := strings.LastIndex(text, "\n<"+strings.TrimPrefix(name, "/"))
		if start < 0 || !compound(name) {
			break
		}
		prose := strings.TrimSpace(text[:start])
		if _, rest, ok := cutElement(text[start+1:]); !ok || rest != "" || strings.HasSuffix(prose, ":") {
			break
		}
		text = prose
	}
	return text
}

// IsCommand reports whether words are a slash command, with or without arguments.
func IsCommand(words string) bool { return slashCommand.MatchString(head(words, 100)) }

var slashCommand = re(`^/[\w:-]*(?:\s|$)`)

var placeholder = re(`(?i)^\s*[\[(<][^\n]*\b(cleared|pruned|omitted|elided|removed|masked)\b[^\n]*[\])>]\s*$|^Old environment output: \(`)

// Blanked reports whether text is a client's note in place of an old message,
// such as "[Old tool result content cleared]".
func Blanked(text string) bool {
	return len(text) < 200 && placeholder.MatchString(text)
}
