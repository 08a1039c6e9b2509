package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/upstream"
)

// DefaultUpstream names the upstream that --upstream sets.
const DefaultUpstream = "default"

// The APIs that an upstream can speak.
const (
	DialectChat      = "chat"
	DialectMessages  = "messages"
	DialectResponses = "responses"
	DialectOllama    = "ollama"
)

// Translate says when requests in other dialects go as Chat Completions.
type Translate int

// With TranslateAuto, they do once the server is seen to lack their route.
const (
	TranslateAuto Translate = iota
	TranslateAlways
	TranslateNever
)

func (t Translate) String() string {
	return [...]string{TranslateAuto: "auto", TranslateAlways: DialectChat, TranslateNever: "never"}[t]
}

// An Upstream is a model server.
type Upstream struct {
	URL string
	// Dialect and APIKeyEnv apply to calls that cannot take them from a client's request.
	// The key also goes with a request that is routed here from the default.
	Dialect   string
	APIKeyEnv string
	// Local says that the server cannot write a summary while it serves a turn. If it is nil, the address decides.
	Local     *bool
	Translate Translate
	// Windows holds the models that are listed, with the context window that each was given, or 0.
	Windows map[string]int
}

func newUpstream() Upstream { return Upstream{Dialect: DialectChat} }

// SetUpstream applies --upstream. The name of an upstream makes that one the
// default. Any other address becomes the default's URL, and its other keys
// stay. An empty address changes nothing.
func (c *Config) SetUpstream(address string) {
	if address == "" {
		return
	}
	c.upstreamFlag = address
	if named := c.Upstreams[address]; named.URL != "" {
		c.Upstreams[DefaultUpstream], c.defaultName = named, address
		for _, s := range listFields(join("upstreams", DefaultUpstream), named.fields()) {
			c.flags[s.Key] = "--upstream"
		}
		return
	}
	u := c.Upstreams[DefaultUpstream]
	u.URL = address
	c.Upstreams[DefaultUpstream] = u
	c.flags["upstreams."+DefaultUpstream+".url"] = "--upstream"
}

// DefaultName returns the name of the upstream that serves as the default.
func (c *Config) DefaultName() string { return cmp.Or(c.defaultName, DefaultUpstream) }

// checkUpstreamFlag does not quote the flag, which may hold a password.
func (c *Config) checkUpstreamFlag() error {
	if c.upstreamFlag == "" || c.defaultName != "" || strings.ContainsAny(c.upstreamFlag, ":/") {
		return nil
	}
	return errors.New("--upstream must start with http:// or https://, or name an upstream that has a url in the config file")
}

func (c *Config) decodeUpstreams(n *node) error {
	if err := n.expect(mapping); err != nil {
		return err
	}
	for _, entry := range n.children {
		if entry.name != DefaultUpstream && strings.EqualFold(entry.name, DefaultUpstream) {
			return entry.errorf("letter case matters: write %q", DefaultUpstream)
		}
		u := newUpstream()
		if err := decodeFields(entry, u.fields()); err != nil {
			return err
		}
		c.Upstreams[entry.name] = u
	}
	return nil
}

func (c *Config) listUpstreams(key string) []Setting {
	var settings []Setting
	for _, name := range slices.Sorted(maps.Keys(c.Upstreams)) {
		u := c.Upstreams[name]
		settings = append(settings, listFields(join(key, name), u.fields())...)
	}
	return settings
}

func (u *Upstream) fields() []field {
	return []field{
		value("url", &u.URL, parseURL, maskURL),
		choice("dialect", &u.Dialect, DialectChat, DialectMessages, DialectResponses, DialectOllama),
		value("apiKeyEnv", &u.APIKeyEnv, parseEnvName, verbatim),
		value("local", &u.Local, parseAuto, formatAuto),
		value("translate", &u.Translate, parseTranslate, Translate.String),
		{"models", u.decodeModels, u.listModels},
	}
}

func modelFields(window *int) []field { return []field{tokenCount("window", window, 1)} }

func (u *Upstream) decodeModels(n *node) error {
	if err := n.expect(mapping); err != nil {
		return err
	}
	for _, model := range n.children {
		var window int
		if err := decodeFields(model, modelFields(&window)); err != nil {
			return err
		}
		if u.Windows == nil {
			u.Windows = map[string]int{}
		}
		u.Windows[model.name] = window
	}
	return nil
}

func (u *Upstream) listModels(key string) []Setting {
	var settings []Setting
	for _, model := range slices.Sorted(maps.Keys(u.Windows)) {
		if window := u.Windows[model]; window > 0 {
			settings = append(settings, listFields(join(key, model), modelFields(&window))...)
		}
	}
	return settings
}

// parseURL does not quote a bad URL, which may hold a password.
func parseURL(s string) (string, error) {
	if s == "" || upstream.ValidURL(s) {
		return s, nil
	}
	return "", errors.New("want an http or https URL, such as http://127.0.0.1:8080")
}

// maskURL hides the parts of a URL where credentials are put.
func maskURL(s string) string {
	const mask = "xxxxx"
	u, err := url.Parse(s)
	if err != nil || u.Opaque != "" {
		return "(not a URL)"
	}
	if u.User != nil {
		u.User = url.User(mask)
	}
	if u.RawQuery != "" {
		u.RawQuery = mask
	}
	return u.String()
}

var envName = regexp.MustCompile(`^([A-Za-z_]\w*)?$`)

// parseEnvName does not quote a bad name, which is often the key itself.
func parseEnvName(s string) (string, error) {
	if !envName.MatchString(s) {
		return "", errors.New("want the name of an environment variable, such as OPENAI_API_KEY, without a $ and not the key itself")
	}
	return s, nil
}

func parseAuto(s string) (*bool, error) {
	if strings.EqualFold(s, "auto") {
		return nil, nil
	}
	set, err := parseBool(s)
	if err != nil {
		return nil, fmt.Errorf("want auto, true or false, not %q", s)
	}
	return &set, nil
}

func formatAuto(set *bool) string {
	if set == nil {
		return "auto"
	}
	return strconv.FormatBool(*set)
}

// parseTranslate also takes true for chat, and false for never.
func parseTranslate(s string) (Translate, error) {
	word := strings.ToLower(s)
	switch on, err := parseBool(s); {
	case word == "auto":
		return TranslateAuto, nil
	case word == DialectChat, err == nil && on:
		return TranslateAlways, nil
	case word == "never", err == nil:
		return TranslateNever, nil
	}
	return TranslateAuto, fmt.Errorf("want auto, never or chat, not %q", s)
}
