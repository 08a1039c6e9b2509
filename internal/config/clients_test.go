package config

import (
	"strings"
	"testing"
)

func TestInjectedTagsReachEveryLedger(t *testing.T) {
	c, err := Parse("c.yaml", []byte("compaction: {modelPolicies: [{provider: p, model: m}]}\nclients: {injectedTags: [clock, build-status]}"))
	if err != nil {
		t.Fatal(err)
	}
	const want = "clock build-status"
	if c.Policy("", "").InjectedTags != want || c.Policy("p", "m").InjectedTags != want || c.Relay.InjectedTags != want {
		t.Errorf("got %+v", c)
	}
	if _, err = Parse("c.yaml", []byte(`clients: {injectedTags: ["<clock>"]}`)); err == nil || !strings.Contains(err.Error(), "not the name of a tag") {
		t.Errorf("got %v", err)
	}
}

func TestRequestLimitIsChecked(t *testing.T) {
	for _, bad := range []string{"0", "-1", "1025", "1.5", "128MB"} {
		if _, err := Parse("c.yaml", []byte("clients: {maxRequestMB: "+bad+"}")); err == nil || !strings.Contains(err.Error(), "from 1 to 1024") {
			t.Errorf("%s: got %v", bad, err)
		}
	}
}
