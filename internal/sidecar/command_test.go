package sidecar

import (
	"fmt"
	"strings"
	"testing"
)

func (b *bundle) command(line string) commandResult {
	b.t.Helper()
	return ask[commandResult](b, "command", object{"session": "s", "line": line})
}

func TestCommands(t *testing.T) {
	b := newBundle(t, route{Window: 16000})
	for _, c := range []struct {
		line, want      string
		failed, compact bool
	}{
		{line: " pin Use oak.", want: "Pinned as pin 1"},
		{line: "", want: "pin 1: Use oak."},
		{line: "undo", want: "no handoff yet", failed: true},
		{line: "undo twice", want: "Usage", failed: true},
		{line: "compact keep the port", want: "keep the port", compact: true},
		{line: "compact " + strings.Repeat("the port ", 200), want: "may take only 200", failed: true},
	} {
		if got := b.command(c.line); !strings.Contains(got.Text, c.want) || got.Failed != c.failed || got.Compact != c.compact {
			t.Errorf("%q gave %+v", c.line, got)
		}
	}
}

func TestOneLoggedNoteFollowsThePins(t *testing.T) {
	for _, source := range []object{{"kind": "plugin", "plugin": noteAuthor}, {"kind": "plugin:" + noteAuthor}} {
		b := newBundle(t, route{Window: 16000})
		fit := func(records ...object) fitResult {
			return ask[fitResult](b, "fit", object{"session": "s", "records": records})
		}
		b.talk(1)
		b.command("pin Use oak.")
		note := message("user", fit().Note)
		note["source"] = source
		if got := fit(object{"type": "user/message", "seq": 7, "data": note}); got.Note != "" || len(got.Edits) > 0 {
			t.Errorf("once the note is logged: %+v", got)
		}
		b.command("pin Use glue.")
		b.command("unpin 1")
		got := fit()
		if got.Note != "" || len(got.Edits) != 1 || got.Edits[0].Start != 7 || !strings.HasSuffix(got.Edits[0].Text, ")\n- Use glue.\n") {
			t.Errorf("after the pins have changed: %+v", got)
		}
	}
}

func TestPinsOutlastADiscardedCopy(t *testing.T) {
	b := newBundle(t, route{Window: 16000})
	b.talk(1)
	b.command("pin Use oak.")
	ask[none](b, "discard", object{"session": "s"})
	if got := ask[openResult](b, "open", object{"header": object{"id": "s"}}); got.Seq != noEvents {
		t.Errorf("the copy still reaches seq %d", got.Seq)
	}
	if got := b.command("status").Text; !strings.Contains(got, "pin 1: Use oak.") {
		t.Error(got)
	}
}

func TestStatusGivesTheTriggerInForce(t *testing.T) {
	r := route{Model: "m", Window: 32000, OutputCap: 64000, Effort: "high"}
	b := newBundle(t, r)
	b.talk(1)
	ask[none](b, "replied", object{"session": "s"})
	last, err := b.store.LastRequest(t.Context(), "s")
	if err != nil {
		t.Fatal(err)
	}
	status := ask[commandResult](b, "command", object{"session": "s", "route": r}).Text
	if want := fmt.Sprintf("due at %d.", last.Trigger); !strings.Contains(status, want) {
		t.Errorf("%s\nwant %q", status, want)
	}
}

func TestRequestedHandoffIsSettledOnce(t *testing.T) {
	for _, c := range []struct {
		exchanges, edits int
		failure          string
	}{{exchanges: 12, edits: 1}, {failure: "not-smaller"}} {
		b := newBundle(t, route{Window: 16000})
		b.talk(c.exchanges)
		b.command("status")
		if err := b.store.RequestCompaction(t.Context(), "s", ""); err != nil {
			t.Fatal(err)
		}
		got := ask[fitResult](b, "fit", object{"session": "s", "pending": []object{message("user", "Go on.")}})
		stored, err := b.store.Session(t.Context(), "s")
		if err != nil || len(got.Edits) != c.edits || stored.CompactRequested || stored.CompactFailure != c.failure {
			t.Errorf("after %d exchanges: %d edits, %+v, %v", c.exchanges, len(got.Edits), stored, err)
		}
	}
}
