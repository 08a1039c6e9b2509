package config

import (
	"strings"

	"github.com/handoff/handoff/internal/clients"
)

// Clients is the `clients:` section.
type Clients struct {
	// InjectedTags names more tags whose blocks are a program's, not the user's.
	InjectedTags clients.Tags
}

func tagList(name string, p *clients.Tags) field {
	return field{
		name: name,
		decode: func(n *node) error {
			if err := n.expect(list); err != nil {
				return err
			}
			var names []string
			for _, item := range n.children {
				if err := item.expect(scalar); err != nil {
					return err
				}
				if !clients.ValidTag(item.text) {
					return item.errorf("%q is not the name of a tag; for <build-status>, write build-status", item.text)
				}
				names = append(names, item.text)
			}
			*p = clients.Tags(strings.Join(names, " "))
			return nil
		},
		list: func(key string) []Setting {
			return []Setting{{Key: key, Value: "[" + strings.ReplaceAll(string(*p), " ", ", ") + "]"}}
		},
	}
}

// shareTags gives the tags to each policy under which a ledger is written.
func (c *Config) shareTags() {
	tags := c.Clients.InjectedTags
	c.Compaction.Base.InjectedTags, c.Relay.InjectedTags = tags, tags
	for i := range c.Compaction.ModelPolicies {
		c.Compaction.ModelPolicies[i].Policy.InjectedTags = tags
	}
}
