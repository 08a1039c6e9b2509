package clients

import (
	"cmp"
	"slices"
	"strings"
)

// A Reader finds the facts that depend on what came before. Give it each
// message of one conversation, in order. The zero Reader is ready for use.
type Reader struct {
	// Tags are the user's additions to the known tags.
	Tags Tags

	folder, shellFolder string
	// pending holds the newest reply's actions by call, and running those of processes by handle.
	pending, running map[string][]*Action
	// queued stands in for pending where calls have no ids.
	queued []queuedCall
	todos  []Todo
	// reply is the newest reply if it is unanswered and had no calls, and so may hold some as text.
	reply string
	// spoken is set once a person has spoken, and expands after a command whose prompt is yet to come.
	spoken, expands bool
}

// Facts is what one message adds to a conversation.
type Facts struct {
	// Words is what the person said in it. An answer comes with its question.
	Words string
	// Unsure is text that looks like a program's, but may be the person's.
	Unsure string
	// Shown is set if it is a command that the person ran, with its output.
	Shown bool
	// Started is the calls that it makes. Those written as text are known for
	// calls only by their result, and so start with that.
	Started []*Action
	// Settled is the actions, the same as were started, whose outcome it gives.
	// One that is left running is settled again when it is seen to end.
	Settled []*Action
}

// Folder returns the working folder, if the client has stated it.
func (r *Reader) Folder() string { return r.folder }

// System reads a system or developer message.
func (r *Reader) System(text string) Facts {
	u := readUser(text, nil)
	return Facts{Words: u.relayedWords(), Settled: r.readNotes([]string{text}, u.States)}
}

// Assistant reads a reply.
func (r *Reader) Assistant(text string, calls []Call) (f Facts) {
	// A log may hold one reply in several parts, so calls stay pending for a while.
	const mostPending = 1000
	if r.pending == nil || len(r.pending) > mostPending {
		r.pending = map[string][]*Action{}
	}
	if r.reply, r.expands = joinLines(tail(r.reply, 1<<16), text), false; calls != nil {
		r.reply, r.queued = "", nil
	}
	for _, call := range calls {
		actions := actionsOf(call, r.folder, r.shellFolder)
		if call.ID == "" {
			r.queued = append(r.queued, queuedCall{call.Name, actions})
		} else {
			r.pending[call.ID] = actions
		}
		f.Started = append(f.Started, actions...)
	}
	return f
}

// A queuedCall has no id, so its result is known by its tool and its turn.
type queuedCall struct {
	tool    string
	actions []*Action
}

// take returns the actions of the call that a result answers, and forgets it.
func (r *Reader) take(call string) []*Action {
	if actions, ok := r.pending[call]; ok {
		delete(r.pending, call)
		return actions
	}
	for i, queued := range r.queued {
		if call == "" || call == queued.tool {
			r.queued = slices.Delete(r.queued, i, i+1)
			return queued.actions
		}
	}
	return nil
}

// Result reads a tool result. Call is the id of its call or, failing that, the
// name of its tool, if it gives one. Failed is the protocol's flag for an error.
func (r *Reader) Result(call, text string, failed bool) Facts {
	actions := r.take(call)
	_, stable := SplitResult(text)
	return r.settle(actions, result{text: cmp.Or(stable, strings.TrimSpace(text)), failed: failed}, failed)
}

// User reads a user message. With injected, its host says that no person wrote
// it, so only what the client itself quotes as the person's is.
func (r *Reader) User(text string, injected bool) (f Facts) {
	u, reply := readUser(text, r.Tags.blocks()), r.reply
	if u.Live != NotLive {
		return f
	}
	r.reply = ""
	if output, ok := outputIn(u, reply); ok {
		return r.textResult(u, reply, output)
	}
	f = Facts{Words: u.Words, Unsure: u.unsure, Settled: r.readNotes(u.notes, u.States)}
	switch {
	case injected, r.expands && len(u.Words) >= leastExpansion:
		f.Words = u.quoted
	case r.spoken && u.quoted == "":
		f.Words = withoutAttachments(u.Words)
	}
	r.spoken, r.expands = r.spoken || f.Words != "" && !IsCommand(f.Words), u.expands
	return f
}

// outputIn returns the output in a user message, if that is a result: by its
// form, or by its shape if the reply before it holds a call.
func outputIn(u userText, reply string) (output string, ok bool) {
	if u.Result {
		return cmp.Or(u.groups["output"], u.lasting), true
	}
	if !u.Ambiguous || textCallsIn(reply, known.textCalls) == nil {
		return "", false
	}
	return u.lasting[len(outputLabel(u.lasting)):], true
}

func (r *Reader) textResult(u userText, reply, output string) Facts {
	var words string
	var calls []Call
	if u.Result {
		words, calls = u.Words, textCallsIn(reply, u.form.textCalls)
	}
	if calls == nil {
		calls = textCallsIn(reply, known.textCalls)
	}
	if u.Result && u.form.sequel != nil {
		words = u.form.sequel(calls, output)
		output = strings.TrimSuffix(output, words)
	}
	if command := u.groups["command"]; command != "" {
		calls = []Call{{Name: "shell", Arguments: arguments{"command": command}.String()}}
	}
	var actions []*Action
	for _, call := range calls {
		actions = append(actions, actionsOf(call, r.folder, r.shellFolder)...)
	}
	// A report on edits says nothing of a command that the reply only suggests.
	if verdictOn(output, changeFile).of == fileTools {
		actions = slices.DeleteFunc(actions, func(a *Action) bool { return a.kind.family() != fileTools })
	}
	// There is no flag, but the results of these tools start with the client's own words.
	framed := u.Result && u.form.framed
	own := len(actions) == 1 && (actions[0].changes() || actions[0].kind == question || actions[0].kind == shell && framed)
	f := r.settle(actions, result{text: output}, own)
	f.Started, f.Words, f.Shown = actions, cmp.Or(strings.TrimSpace(words), f.Words), u.groups["command"] != ""
	return f
}

// settle gives actions their result. Only if that is known to be the client's
// own can the reason for a refusal in it be the person's.
func (r *Reader) settle(actions []*Action, whole result, own bool) (f Facts) {
	for i, res := range resultsFor(actions, whole) {
		a := actions[i]
		v := a.settle(res)
		f.Settled = append(f.Settled, a)
		switch {
		case a.Outcome == Refused:
			if own {
				f.Words = strings.TrimSpace(v.groups["words"])
			}
			continue
		case a.kind == poll || a.kind == stop:
			f.Settled = append(f.Settled, r.follow(a, v, res)...)
		case a.Outcome == Running:
			r.keepRunning(a)
		case a.kind == lastingShell && v.groups["folder"] != "":
			r.folder, r.shellFolder = resolve("", v.groups["folder"]), ""
		case a.kind == lastingShell && (a.Outcome != Failed || a.steps > 0):
			r.shellFolder = a.endsIn
		case a.Outcome == Failed:
		case a.kind == question && !res.shared:
			f.Words = answersIn(a, res.text)
		case a.kind == loadSkill:
			a.Skill = a.arguments.text("skill", "name", "skill_name", "command")
		}
		if a.Outcome != Failed {
			if a.Todos = todosAfter(a, res.text, r.todos); a.Todos != nil {
				r.todos = a.Todos
			}
		}
	}
	return f
}

func (r *Reader) keepRunning(a *Action) {
	if r.running == nil {
		r.running = map[string][]*Action{}
	}
	if a.Handle != "" {
		r.running[a.Handle] = append(r.running[a.Handle], a)
	}
}

// follow passes what a poll or a stop found on to the actions that started the
// process, and returns those if it changed them.
func (r *Reader) follow(look *Action, v verdict, res result) []*Action {
	handle, next := look.arguments.text(handleNames...), look.Handle
	look.Handle = ""
	switch {
	case res.shared:
		return nil
	case look.kind == stop && look.Outcome != Failed:
		return r.end(handle)
	case v.groups == nil, v.outcome == Running && (next == "" || next == handle):
		return nil
	case r.running[handle] == nil:
		return nil
	}
	started := r.running[handle]
	delete(r.running, handle)
	res.shared = len(started) > 1
	var settled []*Action
	for _, a := range started {
		if inner := a.settle(res); a.Outcome == Running {
			r.keepRunning(a) // a script ended, and its command goes on
		} else if a.kind == poll {
			settled = append(settled, r.follow(a, inner, res)...)
		}
		settled = append(settled, a)
	}
	return settled
}

// end records that a process has ended, in a way that is not known.
func (r *Reader) end(handle string) []*Action {
	started := r.running[handle]
	delete(r.running, handle)
	for _, a := range started {
		a.Outcome, a.Handle = Unknown, ""
		for i := range a.Files {
			a.Files[i].Unsure, a.Files[i].Shown = true, false
		}
	}
	return started
}

// readNotes takes the working folder from what the program says, and returns
// the actions that it says have ended. Only a field can move a known folder.
func (r *Reader) readNotes(notes []string, states []State) (ended []*Action) {
	for _, note := range notes {
		if r.folder == "" {
			r.noteFolder(note)
		}
		if len(r.running) > 0 {
			ended = append(ended, r.end(matchAny(known.notices, note)["handle"])...)
		}
	}
	for _, state := range states {
		if state.Tag != "" || r.folder == "" {
			r.noteFolder(state.Text)
		}
	}
	return ended
}

func (r *Reader) noteFolder(text string) {
	if folder := resolve("", strings.TrimSpace(matchAny(known.folders, text)["path"])); IsAbs(folder) && isPath(folder) {
		r.folder = folder
	}
}

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}
