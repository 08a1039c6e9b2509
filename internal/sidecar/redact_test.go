package sidecar

import (
	"strings"
	"testing"
)

func TestARedactedSecretIsInNoLaterHandoff(t *testing.T) {
	const key = "sk-live-7f3a91c04be2"
	b := newBundle(t, route{Window: 16000})
	say := func(text string) {
		ask[none](b, "feed", object{"session": "s", "records": []object{{"type": "user/message", "seq": b.seq, "data": message("user", text)}}})
		b.seq++
		b.talk(4)
	}
	say("Deploy with " + key)
	if _, err := b.store.Redact(t.Context(), []string{key}); err != nil {
		t.Fatal(err)
	}
	say("Again with " + key)
	edits := ask[fitResult](b, "fit", object{"session": "s", "manual": true}).Edits
	if len(edits) != 1 || strings.Contains(edits[0].Text, key) || strings.Count(edits[0].Text, "with [redacted]") != 2 {
		t.Errorf("got %+v", edits)
	}
}
