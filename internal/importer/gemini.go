package importer

import (
	"cmp"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A geminiReader reads a session of Gemini CLI. That logs a message again each time that it adds a
// call or a result to it. Each piece is taken once, as an event of its own, so that a log which was
// read in the middle of a reply is still the start of the finished one.
type geminiReader struct {
	*transcript
	// before says how many events there were before each message, by id.
	before map[string]int
	// taken has the calls and results so far.
	taken    map[geminiPiece]bool
	subagent bool
}

type geminiPiece struct{ kind, id string }

func newGeminiReader(t *transcript) *geminiReader {
	t.session.Workspace = cmp.Or(t.file.beside("../.project_root"), t.file.beside("../../.project_root"))
	return &geminiReader{transcript: t, before: map[string]int{}, taken: map[geminiPiece]bool{}}
}

// readGeminiDocument reads the older form, one JSON object, which early versions of Qwen Code have too.
func readGeminiDocument(t *transcript, text io.Reader) error {
	g := newGeminiReader(t)
	header, err := t.eachMessage(text, "messages", func(raw string) error { return takeObject(raw, g.message) })
	g.describe(header)
	return err
}

func readGeminiLog(t *transcript, text io.Reader) error {
	return t.eachRecord(text, newGeminiReader(t).record)
}

func (g *geminiReader) describe(header wire.Object) {
	parent := ""
	if g.subagent = header.Text("kind") == "subagent"; g.subagent {
		path, _ := filepath.Abs(g.file.path) // at worst there is no parent
		parent = filepath.Base(filepath.Dir(path))
	}
	g.identify(header.Text("sessionId"), parent, store.Subagent)
}

func (g *geminiReader) record(record wire.Object) error {
	if record.Get("projectHash") != "" {
		g.describe(record)
	}
	if kept, ok := g.before[record.Text("$rewindTo")]; ok {
		return g.rewind(kept)
	}
	// What these take away or shorten stays: that is the agent's compaction.
	patch := record.Object("$patch")
	for _, raw := range slices.Concat(record.Object("$set").Array("messages"), patch.Array("updates")) {
		if err := takeObject(raw, g.message); err != nil {
			return err
		}
	}
	if patch != nil {
		record = patch
	}
	return g.message(record)
}

func (g *geminiReader) message(m wire.Object) error {
	g.noteTime(m.Text("timestamp"))
	id, kind := idOf(m, "id"), m.Text("type")
	_, repeated := g.before[id]
	if !repeated && id != "" {
		g.before[id] = g.events
	}
	var err error
	switch parts := partsOf(m.Get("content")); {
	case repeated:
	case kind == "gemini" || kind == "qwen":
		g.setText("model", m.Text("model"))
		err = g.sayNew(byModel, append(thoughtsOf(m), parts...))
	case kind == "user" && (g.subagent || slices.ContainsFunc(parts, isResult)):
		err = g.sayNew(byProgram, parts)
	case kind == "user":
		err = g.sayNew(byUser, parts)
	case m.Get("content") != "":
		g.skip(kind, "info", "warning", "error", "") // a patch has no type
	}
	if err != nil {
		return err
	}
	return g.calls(m.Array("toolCalls"))
}

func isResult(part wire.Object) bool { return part.Get("functionResponse") != "" }

func thoughtsOf(m wire.Object) (parts []wire.Object) {
	for _, raw := range m.Array("thoughts") {
		thought := wire.Members(raw)
		text := strings.TrimSpace(thought.Text("subject")+"\n"+thought.Text("description")) + "\n"
		parts = append(parts, wire.Object{{Name: "text", Value: wire.Marshal(text)}, {Name: "thought", Value: "true"}})
	}
	return parts
}

// calls takes the records of a reply's calls, each of which holds its result once it has one.
func (g *geminiReader) calls(raws []string) error {
	var calls, results []wire.Object
	for _, raw := range raws {
		call := wire.Members(raw)
		if call.Get("name") != "" { // a patch has only the result
			calls = append(calls, wire.Object{{Name: "functionCall", Value: call.Only("id", "name", "args").String()}})
		}
		results = append(results, resultOf(call)...)
	}
	if err := g.sayNew(byModel, calls); err != nil {
		return err
	}
	return g.sayNew(byProgram, results)
}

// resultOf returns a call's result as a part, with any files that were logged beside it inside.
func resultOf(call wire.Object) []wire.Object {
	if call.Get("result") == "" {
		return nil
	}
	var result wire.Object
	var others []string
	for _, part := range partsOf(call.Get("result")) {
		if !isResult(part) {
			others = append(others, part.String())
		} else if r := part.Object("functionResponse"); result == nil || r.Text("id") == call.Text("id") { // those of parallel calls may be there too
			result = r
		}
	}
	result = result.With("id", wire.Marshal(callID(call))).With("parts", wire.Array(append(result.Array("parts"), others...)...))
	return []wire.Object{{{Name: "functionResponse", Value: result.String()}}}
}

// sayNew adds a message without the calls and results that were taken before.
func (g *geminiReader) sayNew(v voice, parts []wire.Object) error {
	return g.say(v, partBlocks(slices.DeleteFunc(parts, func(part wire.Object) bool {
		for _, kind := range part.Has("functionCall", "functionResponse") {
			piece := geminiPiece{kind, idOf(part.Object(kind), "id")}
			if g.taken[piece] {
				return true
			}
			g.taken[piece] = piece.id != ""
		}
		return false
	}))...)
}
