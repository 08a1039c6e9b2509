package clients

import "slices"

// badArguments is how agents begin to say that a call does not fit its tool.
// Chat Completions and Responses have no flag for that.
var badArguments = re(`^(?:The \S+ tool was called with invalid arguments|The arguments provided to the tool are invalid|` + // opencode
	`failed to parse function arguments|` + // Codex
	`Validation failed for tool |` + // pi
	`params(?:/\S+)? must |File path must be absolute|` + // Qwen Code
	`Invalid (?:input|arguments|parameters) for tool)`)

// Misfired reports whether a result says that the tool did not do what the call
// asked. A command that ran did not misfire, whatever its exit code, and nor did
// a call that was refused. Failed is the protocol's flag for an error.
func Misfired(call Call, text string, failed bool) bool {
	if badArguments.MatchString(head(text, statusBytes)) {
		return true
	}
	var r Reader
	r.Assistant("", []Call{call})
	return slices.ContainsFunc(r.Result(call.ID, text, failed).Settled, func(a *Action) bool { return a.Outcome == Failed && a.Exit == "" })
}
