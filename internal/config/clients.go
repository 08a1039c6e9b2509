package config

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/clients"
)

// Clients is the `clients:` section.
type Clients struct {
	// InjectedTags names more tags whose blocks are a program's, not the user's.
	InjectedTags clients.Tags
	// MaxRequestMB bounds the body of a client's request.
	MaxRequestMB int
}

// MaxRequestBytes is MaxRequestMB in bytes.
func (c Clients) MaxRequestBytes() int { return c.MaxRequestMB << 20 }

// NearLimit reports whether a request of so many bytes calls for a warning.
func (c Clients) NearLimit(bytes int) bool { return bytes >= c.MaxRequestBytes()/2 }

func clientsSection(c *Clients) field {
	const most = 1024 // a body is held in memory
	return section("clients", tagList("injectedTags", &c.InjectedTags), value("maxRequestMB", &c.MaxRequestMB, func(s string) (int, error) {
		if n, err := strconv.Atoi(s); err == nil && n >= 1 && n <= most {
			return n, nil
		}
		return 0, fmt.Errorf("want a whole number of megabytes from 1 to %d, such as 128, not %q", most, s)
	}, strconv.Itoa))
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
