package config

import (
	"strings"

	"github.com/handoff/handoff/internal/shorten"
)

func toolsSection(p *shorten.Policy) field {
	return section("tools",
		choice("shorten", &p.Shorten, shorten.Auto, shorten.Always, shorten.Never),
		toolNames("drop", &p.Drop),
	)
}

func toolNames(name string, p *[]string) field {
	return field{
		name: name,
		decode: func(n *node) error {
			if err := n.expect(list); err != nil {
				return err
			}
			for _, item := range n.children {
				if err := item.expect(scalar); err != nil {
					return err
				}
				if item.text == "" || strings.ContainsAny(item.text, " \t\n,*") {
					return item.errorf("%q is not the name of a tool; give each in full, as in [webfetch, task]", item.text)
				}
				*p = append(*p, item.text)
			}
			return nil
		},
		list: func(key string) []Setting {
			return []Setting{{Key: key, Value: "[" + strings.Join(*p, ", ") + "]"}}
		},
	}
}
