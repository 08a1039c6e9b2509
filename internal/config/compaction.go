package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/handoff/handoff/internal/compact"
)

// Compaction is the `compaction:` section.
type Compaction struct {
	// Base applies to every model that has no policy of its own.
	Base          compact.Policy
	ModelPolicies []ModelPolicy
}

// A ModelPolicy is the policy for one route, complete with what it inherits.
type ModelPolicy struct {
	Provider, Model string
	Policy          compact.Policy
}

// Policy returns the compaction settings for a model. As in DSH, a model policy
// applies only if both its names match exactly.
func (c *Config) Policy(provider, model string) compact.Policy {
	if i := c.Compaction.find(provider, model); i >= 0 {
		return c.Compaction.ModelPolicies[i].Policy
	}
	return c.Compaction.Base
}

// CheckRoutes checks that every summarizationProvider names an upstream with a
// URL. It is not part of [Parse], because in DSH the providers are the host's.
// Call it after [Config.SetUpstream].
func (c *Config) CheckRoutes() error {
	if err := c.checkUpstreamFlag(); err != nil {
		return err
	}
	// The base comes first, so a provider that is inherited is blamed where it is written.
	if err := c.checkProvider("compaction.summarizationProvider", c.Compaction.Base.SummarizationProvider); err != nil {
		return err
	}
	for i, m := range c.Compaction.ModelPolicies {
		key := join(index("compaction.modelPolicies", i), "summarizationProvider")
		if err := c.checkProvider(key, m.Policy.SummarizationProvider); err != nil {
			return err
		}
	}
	return nil
}

// IdleProviders reports the settings that have no effect in a gateway, because of the provider that they name.
func (c *Config) IdleProviders() (faults []error) {
	for i, m := range c.Compaction.ModelPolicies {
		u := c.Upstreams[m.Provider]
		_, listed := u.Windows[m.Model]
		routed := listed && u.URL != "" && m.Provider != DefaultUpstream
		if m.Provider != c.DefaultName() && !routed {
			key := join(index("compaction.modelPolicies", i), "provider")
			faults = append(faults, c.errorf(key, "conversations go to the upstream named %s, not to %s", c.DefaultName(), m.Provider))
		}
	}
	if err := c.checkProvider("relay.summary.provider", c.Relay.Summary.Provider); err != nil {
		faults = append(faults, err)
	}
	return faults
}

func (c *Config) checkProvider(key, name string) error {
	if name == "" || c.Upstreams[name].URL != "" {
		return nil
	}
	return c.errorf(key, "%q is not an upstream with a URL; set %s.url", name, join("upstreams", name))
}

func (c *Config) errorf(key, format string, args ...any) error {
	return &Error{File: c.file, Line: c.lines[key], Key: key, Problem: fmt.Sprintf(format, args...)}
}

func (c *Compaction) find(provider, model string) int {
	return slices.IndexFunc(c.ModelPolicies, func(m ModelPolicy) bool {
		return m.Provider == provider && m.Model == model
	})
}

// policyFields are the keys that the section and its model policies share.
func policyFields(p *compact.Policy) []field {
	return []field{
		boolean("fitToWindow", &p.FitToWindow),
		ratio("thresholdRatio", &p.ThresholdRatio),
		tokenCount("retainTokens", &p.RetainTokens, 0),
		ratio("retainRatio", &p.RetainRatio),
		tokenCount("maxTokens", &p.MaxTokens, 1),
		count("compactionRetries", &p.CompactionRetries),
		count("maxOverflowRetries", &p.MaxOverflowRetries),
		text("summarizationProvider", &p.SummarizationProvider),
		text("summarizationModel", &p.SummarizationModel),
		either("summarize", &p.AlwaysSummarize, "auto", "always"),
		boolean("fallback", &p.Fallback),
	}
}

func (c *Compaction) baseFields() []field {
	return append([]field{boolean("auto", &c.Base.Auto)}, policyFields(&c.Base)...)
}

func (m *ModelPolicy) fields() []field {
	return append([]field{text("provider", &m.Provider), text("model", &m.Model)}, policyFields(&m.Policy)...)
}

func (c *Compaction) decode(n *node) error {
	// Model policies inherit from the base, so they wait until it is settled.
	var policies []*node
	hold := func(n *node) error {
		policies = n.children
		return n.expect(list)
	}
	if err := decodeFields(n, append(c.baseFields(), field{name: "modelPolicies", decode: hold})); err != nil {
		return err
	}
	if err := settle(n, &c.Base); err != nil {
		return err
	}
	for _, entry := range policies {
		m, err := decodeModelPolicy(entry, c.Base)
		if err != nil {
			return err
		}
		if i := c.find(m.Provider, m.Model); i >= 0 {
			return entry.errorf("a second policy for provider %q and model %q; the first is on line %d", m.Provider, m.Model, policies[i].line)
		}
		c.ModelPolicies = append(c.ModelPolicies, m)
	}
	return nil
}

func decodeModelPolicy(n *node, base compact.Policy) (ModelPolicy, error) {
	m := ModelPolicy{Policy: base}
	if auto := n.child("auto"); auto != nil {
		return m, auto.errorf("cannot be set for one model; use compaction.auto")
	}
	if err := decodeFields(n, m.fields()); err != nil {
		return m, err
	}
	if m.Provider == "" || m.Model == "" {
		return m, n.errorf("needs both provider and model")
	}
	err := settle(n, &m.Policy)
	return m, err
}

// settle applies the rules that span keys to p, which was decoded from n.
func settle(n *node, p *compact.Policy) error {
	tokens, share := n.given("retainTokens"), n.given("retainRatio")
	switch {
	case tokens != nil && share != nil:
		return share.errorf("cannot be used with retainTokens (line %d); keep one of them", tokens.line)
	case tokens != nil:
		p.RetainRatio = 0
	case share != nil:
		p.RetainTokens = 0
	}
	if p.RetainRatio >= p.ThresholdRatio {
		culprit := cmp.Or(share, n.given("thresholdRatio"), n)
		return culprit.errorf("retainRatio (%v) must be below thresholdRatio (%v)", p.RetainRatio, p.ThresholdRatio)
	}

	// A provider and its model are set together, so that neither is paired with an inherited one.
	provider, model := n.given("summarizationProvider"), n.given("summarizationModel")
	if (provider == nil) != (model == nil) || (p.SummarizationProvider == "") != (p.SummarizationModel == "") {
		return cmp.Or(provider, model).errorf("give both summarizationProvider and summarizationModel, or neither")
	}
	return nil
}

func (c *Config) listCompaction(key string) []Setting {
	unused := join(key, "retainRatio")
	if c.Compaction.Base.RetainRatio > 0 {
		unused = join(key, "retainTokens")
	}
	settings := slices.DeleteFunc(listFields(key, c.Compaction.baseFields()), func(s Setting) bool { return s.Key == unused })
	for i, m := range c.Compaction.ModelPolicies {
		for _, s := range listFields(index(join(key, "modelPolicies"), i), m.fields()) {
			if _, own := c.lines[s.Key]; own {
				settings = append(settings, s)
			}
		}
	}
	return settings
}
