package store_test

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

const key = "ocelot7f3a91c04be2"

func TestRedactLeavesNoUnsaltedHashOfASecret(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	var prefix conversation.PrefixHash
	var prefixes []conversation.PrefixHash
	add := func(id string, head conversation.Seq, text string) conversation.Hash {
		change := messages(head, text)
		e := change.Events[0]
		prefix = prefix.Next(e.Message)
		e.PrefixHash, prefixes = prefix, append(prefixes, prefix)
		must(t, st.Append(t.Context(), id, change))
		return e.Hash
	}
	fork(t, st, "parent", "", 0)
	add("parent", 0, "heron")
	hash := add("parent", 1, "use "+key)
	fork(t, st, "child", "parent", 2)
	add("child", 2, "lynx")
	wantFound(t, st, "child", key, 2)

	n, err := st.Redact(t.Context(), []string{key})
	if must(t, err); n != (store.Redacted{Events: 1}) {
		t.Errorf("redacted %+v", n)
	}
	wantFound(t, st, "child", key)
	wantNoText(t, dir, "ocelot")
	wantNoText(t, dir, string(hash[:]))
	events, err := st.Events(t.Context(), "child")
	must(t, err)
	if events[0].PrefixHash != prefixes[0] || events[1].PrefixHash != 0 || events[2].PrefixHash != 0 {
		t.Errorf("the prefix hashes are %d, %d and %d", events[0].PrefixHash, events[1].PrefixHash, events[2].PrefixHash)
	}
}

func TestAnInterruptedRedactionMasksAndCanBeFinished(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	fork(t, st, "s", "", 0, "use "+key)
	execSQL(t, filepath.Join(dir, "handoff.db"), `CREATE TRIGGER crash BEFORE INSERT ON rewrites BEGIN SELECT raise(ABORT, 'crash'); END`)
	if _, err := st.Redact(t.Context(), []string{key}); err == nil {
		t.Fatal("the redaction was not interrupted")
	}
	events, err := st.Events(t.Context(), "s")
	if must(t, err); events[0].Text != "use [redacted]" {
		t.Errorf("the session reads %q", events[0].Text)
	}
	execSQL(t, filepath.Join(dir, "handoff.db"), `DROP TRIGGER crash`)
	_, err = st.Redact(t.Context(), []string{key})
	must(t, err)
	wantNoText(t, dir, "ocelot")
}

func TestRedactSaysSoWhileAReaderKeepsTheText(t *testing.T) {
	dir := t.TempDir()
	st := open(t, dir)
	fork(t, st, "s", "", 0, "use "+key)
	defer holdReader(t, filepath.Join(dir, "handoff.db"))()
	if _, err := st.Redact(t.Context(), []string{key}); !errors.Is(err, store.ErrLingers) {
		t.Errorf("got %v, want ErrLingers", err)
	}
}

func TestRedactLeavesPartsOfASecretInThePersonsOwnText(t *testing.T) {
	const host = "db.internal.example.com"
	st := open(t, t.TempDir())
	fork(t, st, "s", "", 0, "ping "+host)
	_, err := st.Pin(t.Context(), "s", conversation.Pin{Text: "Never touch " + host})
	must(t, err)
	must(t, st.RequestCompaction(t.Context(), "s", host))
	n, err := st.Redact(t.Context(), []string{"postgres://admin:Tr0ub4dor@" + host})
	if must(t, err); n != (store.Redacted{Partial: 3}) {
		t.Errorf("redacted %+v", n)
	}
	pins, err := st.Pins(t.Context())
	if must(t, err); pins[0].Text != "Never touch "+host {
		t.Errorf("the pin reads %q", pins[0].Text)
	}
}
