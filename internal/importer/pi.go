package importer

import (
	"cmp"
	"errors"
	"io"
	"path"
	"strings"

	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A piReader reads a log of pi, whose records form a tree.
type piReader struct {
	*transcript
	// abandoned has the ids of the records on branches that the user left.
	abandoned map[string]bool
	// kept counts the events up to the newest record that is on no such branch.
	kept int
	// sections make up the system text, and tools are by name. Later records patch both.
	sections, tools wire.Object
}

func readPi(t *transcript, text io.Reader) error {
	p := &piReader{transcript: t, abandoned: abandonedIn(t.file)}
	return t.eachRecord(text, func(record wire.Object) error {
		t.noteTime(record.Text("timestamp"))
		if p.abandoned[record.Text("id")] {
			return p.record(record)
		}
		if err := t.rewind(p.kept); err != nil {
			return err
		}
		err := p.record(record)
		p.kept = t.events
		return err
	})
}

// abandonedIn returns the records that do not lead to the last one. If the way back from
// that is broken, nothing is known to be abandoned.
func abandonedIn(f *file) map[string]bool {
	parents, abandoned, last := map[string]string{}, map[string]bool{}, ""
	_ = f.withText(func(text io.Reader) error { // the next reading reports any fault
		return (&transcript{file: f}).eachRecord(text, func(record wire.Object) error {
			if id := idOf(record, "id"); id != "" && len(record.Only("parentId")) > 0 {
				parents[id], abandoned[id], last = idOf(record, "parentId"), true, id
			}
			return nil
		})
	})
	for ; last != ""; last = parents[last] {
		if !abandoned[last] {
			return nil
		}
		delete(abandoned, last)
	}
	return abandoned
}

func (p *piReader) record(record wire.Object) error {
	switch summary := record.Text("summary"); record.Text("type") {
	case "session":
		// The parent is a path, which ends in its time and id.
		_, parent, _ := strings.Cut(path.Base(strings.ReplaceAll(record.Text("parentSession"), `\`, "/")), "_")
		p.identify(record.Text("id"), strings.TrimSuffix(parent, ".jsonl"), store.Fork)
		p.session.Workspace, p.session.Created = record.Text("cwd"), p.clock
	case "message":
		return p.message(record.Object("message"))
	case "custom_message":
		return p.say(byProgram, p.blocks(record)...)
	case "compaction":
		return p.say(byProgram, textBlock("The conversation history before this point was compacted into the following summary:\n\n<summary>\n"+summary+"\n</summary>"))
	case "branch_summary":
		return p.say(byProgram, textBlock("The following is a summary of a branch that this conversation came back from:\n\n<summary>\n"+summary+"</summary>"))
	}
	return nil
}

func (p *piReader) message(m wire.Object) error {
	switch m.Text("role") {
	case "":
		return errors.New("the message has no role")
	case "system":
		p.patchPrompt(m)
		return nil
	case "user":
		return p.say(byUser, p.blocks(m)...)
	case "assistant":
		p.setText("model", m.Text("model"))
		if reason := m.Text("stopReason"); reason == "error" || reason == "aborted" {
			return p.say(byModelUnsent, p.blocks(m)...)
		}
		return p.say(byModel, p.blocks(m)...)
	case "toolResult":
		return p.say(byUser, resultBlock(m.Text("toolCallId"), m.Get("isError") == "true", p.blocks(m)...))
	case "bashExecution":
		if m.Get("excludeFromContext") == "true" { // the user keeps it from models, which can search the store
			return nil
		}
		return p.say(byUser, textBlock(piCommand(m)))
	case "custom", "hookMessage": // an extension's
		return p.say(byProgram, p.blocks(m)...)
	default:
		p.skip(m.Text("role"))
		return nil
	}
}

func (p *piReader) blocks(m wire.Object) []string {
	blocks := []string{textBlock(m.Text("content"))}
	for _, raw := range m.Array("content") {
		switch part := wire.Members(raw); part.Text("type") {
		case "text":
			blocks = append(blocks, textBlock(part.Text("text")))
		case "thinking":
			blocks = append(blocks, thinkingBlock(part.Text("thinking")))
		case "image":
			blocks = append(blocks, mediaBlock(part.Text("mimeType"), part.Text("data")))
		case "toolCall":
			blocks = append(blocks, callBlock(part.Text("id"), part.Text("name"), part.Get("arguments")))
		default:
			p.skip(part.Text("type"))
		}
	}
	return blocks
}

// piCommand words a command that the user ran.
func piCommand(m wire.Object) string {
	text := "(no output)"
	if output := m.Text("output"); output != "" {
		text = "```\n" + output + "\n```"
	}
	if code := strings.Trim(m.Get("exitCode"), `"`); m.Get("cancelled") == "true" {
		text += "\n\n(command cancelled)"
	} else if code != "" && code != "0" {
		text += "\n\nCommand exited with code " + code
	}
	return "Ran `" + m.Text("command") + "`\n" + text
}

func (p *piReader) patchPrompt(m wire.Object) {
	if m.Text("content") != "" {
		p.sections = append(p.sections, wire.Member{Value: m.Get("content")})
	}
	for _, section := range m.Object("sections") {
		p.sections = p.sections.With(section.Name, section.Value)
	}
	for _, raw := range m.Array("toolsRemoved") {
		p.tools = p.tools.Without(wire.Members(raw).Text("name"))
	}
	for _, raw := range m.Array("toolsAdded") {
		tool := wire.Members(raw)
		p.tools = p.tools.With(tool.Text("name"), tool.Only("name", "description").With("input_schema", cmp.Or(tool.Get("parameters"), "{}")).String())
	}
	var texts, tools []string
	for _, section := range p.sections {
		if text := wire.Unquote(section.Value); text != "" {
			texts = append(texts, text)
		}
	}
	for _, tool := range p.tools {
		tools = append(tools, tool.Value)
	}
	p.setText("system", strings.Join(texts, "\n\n"))
	if p.fields = p.fields.Without("tools"); tools != nil {
		p.fields = p.fields.With("tools", wire.Array(tools...))
	}
}
