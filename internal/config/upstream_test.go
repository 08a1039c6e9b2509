package config

import (
	"strings"
	"testing"
)

func TestTranslateTakesItsWords(t *testing.T) {
	for word, want := range map[string]Translate{
		"auto": TranslateAuto, "chat": TranslateAlways, "Never": TranslateNever, "true": TranslateAlways, "false": TranslateNever,
	} {
		cfg, err := Parse("config.yaml", []byte("upstreams: {default: {translate: "+word+"}}"))
		if err != nil {
			t.Errorf("%s: %v", word, err)
		} else if got := cfg.Upstreams[DefaultUpstream].Translate; got != want {
			t.Errorf("%s: got %s, want %s", word, got, want)
		}
	}
	_, err := Parse("config.yaml", []byte("upstreams: {default: {translate: messages}}"))
	if err == nil || !strings.Contains(err.Error(), "auto, never or chat") {
		t.Errorf("another word: %v", err)
	}
}
