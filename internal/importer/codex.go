package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/wire"
)

// A codexReader reads a Codex rollout, whose items are those of the Responses API.
type codexReader struct {
	*transcript
	// bases are the rollouts that are being read for their part of the history.
	bases []string
}

func readCodex(t *transcript, text io.Reader) error {
	return t.eachRecord(text, (&codexReader{transcript: t}).records(math.MaxInt))
}

// errEnough ends the reading of a base.
var errEnough = errors.New("the rest is no part of this history")

// records returns what takes the records of one rollout, up to an ordinal.
func (c *codexReader) records(end int) func(wire.Object) error {
	next, opened := 0, false
	return func(record wire.Object) (err error) {
		ordinal := cmp.Or(record.Count("ordinal"), next)
		if ordinal >= end {
			return errEnough
		}
		c.noteTime(record.Text("timestamp"))
		if record.Text("type") != "session_meta" {
			err = c.record(record)
		} else if !opened { // an older fork repeats its parent's after its own
			opened, err = true, c.open(record.Object("payload"))
		}
		if next = ordinal + 1; next == end && err == nil {
			return errEnough
		}
		return err
	}
}

func (c *codexReader) record(record wire.Object) error {
	switch record.Text("type") {
	case "turn_context":
		c.setText("model", record.Object("payload").Text("model"))
	case "response_item":
		return c.addRaw(conversation.KindMessage, cmp.Or(record.Get("payload"), "null"), false)
	case "compacted":
		if summary := record.Object("payload").Text("message"); summary != "" {
			return c.addRaw(conversation.KindMessage, c.dialect.Write(conversation.Content{Role: conversation.User, Text: summary}).Raw, true)
		}
	}
	return nil
}

func (c *codexReader) open(meta wire.Object) error {
	if len(c.bases) == 0 {
		c.describe(meta)
	}
	if base := meta.Object("history_base"); base != nil {
		if err := c.readBase(base.Text("thread_id"), base.Count("end_ordinal_exclusive")); err != nil {
			return err
		}
	}
	c.setText("instructions", meta.Object("base_instructions").Text("text"))
	return nil
}

func (c *codexReader) describe(meta wire.Object) {
	c.identify(meta.Text("id"), meta.Text("forked_from_id"), store.Fork)
	spawn := meta.Object("source").Object("subagent").Object("thread_spawn")
	if parent := cmp.Or(meta.Text("parent_thread_id"), spawn.Text("parent_thread_id")); parent != "" {
		c.identify(meta.Text("id"), parent, store.Subagent)
	}
	c.session.Workspace, c.session.Created = meta.Text("cwd"), c.clock
}

// readBase reads the beginning of a fork or a revert, which stays in the rollout that it came from.
func (c *codexReader) readBase(id string, end int) error {
	path := findRollout(c.file.path, id)
	if path == "" {
		c.warnf("its beginning is left out: that is in another rollout, which is neither beside it nor among Codex's sessions")
		return nil
	}
	if slices.Contains(c.bases, path) {
		return errors.New("the rollouts of its history_base form a loop")
	}
	base, err := open(path)
	if err != nil {
		return fmt.Errorf("its beginning: %v", err) //nolint:errorlint // this file is a conversation, whatever that one is
	}
	defer base.close()
	c.bases = append(c.bases, path)
	defer func() { c.bases = c.bases[:len(c.bases)-1] }()
	switch err := base.withText(func(text io.Reader) error { return c.eachRecord(text, c.records(end)) }); {
	case err == nil:
		c.warnf("part of its beginning is left out, because %s ends early", path)
	case !errors.Is(err, errEnough):
		return fmt.Errorf("its beginning: %s: %w", path, err)
	}
	return nil
}

var rolloutID = regexp.MustCompile(`^[\w-]+$`)

// findRollout returns the rollout whose name ends with id. It looks beside another, and in the folders
// of the CODEX_HOME that the other is in.
func findRollout(other, id string) string {
	other, err := filepath.Abs(other)
	if err != nil || !rolloutID.MatchString(id) {
		return ""
	}
	dirs := []string{filepath.Dir(other)}
	for dir := dirs[0]; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if name := filepath.Base(dir); name == "sessions" || name == "archived_sessions" {
			dirs = slices.Concat(dirs, glob(filepath.Dir(dir), "sessions/*/*/*"), glob(filepath.Dir(dir), "archived_sessions"))
			break
		}
	}
	for _, dir := range dirs {
		for _, path := range glob(dir, "*"+id+".jsonl*") {
			if path != other && extension.MatchString(path) {
				return path
			}
		}
	}
	return ""
}
