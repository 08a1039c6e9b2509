package sidecar

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/wire"
)

// settings are the `compaction:`, `tools:` and `relay:` keys as DSH holds them. They come
// with every request that needs them, so a change applies at once.
type settings struct {
	// Row is from the profile, and Saved from the settings card.
	Row   map[string]jsontext.Value `json:"row"`
	Saved map[string]jsontext.Value `json:"saved"`
	// Relay is the other row.
	Relay map[string]jsontext.Value `json:"relay"`
}

// parse returns the settings in force. A saved value that is wrong is left out, as DSH
// does with its own: the file may change at any time, and the card must be there to mend it.
func (s settings) parse() (*config.Config, error) {
	if cfg, err := s.parseAll(); err == nil {
		return cfg, nil
	}
	s, _ = s.sound()
	return s.parseAll()
}

// sound returns the settings without the saved values that are wrong, and what is wrong with each.
func (s settings) sound() (_ settings, faults []string) {
	s.Saved = maps.Clone(s.Saved)
	for _, key := range slices.Sorted(maps.Keys(s.Saved)) {
		_, err := settings{Saved: map[string]jsontext.Value{key: s.Saved[key]}}.parseAll()
		if fault, ok := errors.AsType[settingError](err); ok {
			faults = append(faults, key+": "+fault.problem)
			delete(s.Saved, key)
		}
	}
	return s, faults
}

// A settingError names a row, since its line would be of no file that the user has.
type settingError struct{ key, problem string }

func (e settingError) Error() string {
	row := "handoff-compaction"
	if strings.HasPrefix(e.key, "relay") {
		row = "auto-summary"
	}
	return fmt.Sprintf("row %s: %s: %s", row, e.key, e.problem)
}

func (s settings) parseAll() (*config.Config, error) {
	keys := map[string]jsontext.Value{}
	maps.Copy(keys, s.Row)
	if _, ok := s.Saved["retainTokens"]; ok {
		delete(keys, "retainRatio")
	}
	maps.Copy(keys, s.Saved)
	sections := map[string]any{"compaction": keys, "relay": s.Relay}
	if tools, ok := keys["tools"]; ok { // a section of its own, which has no row
		sections["tools"] = tools
		delete(keys, "tools")
	}
	cfg, err := config.Parse("", []byte(wire.Marshal(sections)))
	if fault, ok := errors.AsType[*config.Error](err); ok {
		return nil, settingError{fault.Key, fault.Problem}
	}
	return cfg, err
}
