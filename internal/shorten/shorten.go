// Package shorten makes a client's tools cost less of a small window. It cuts
// descriptions and leaves out the tools that the user names, in any dialect.
// What a tool accepts never changes, and the same input gives the same bytes.
package shorten

import (
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/wire"
)

// A Policy is the `tools:` section. The zero Policy changes nothing.
type Policy struct {
	// Shorten is Auto, Always or Never.
	Shorten string
	// Drop names the tools and namespaces that the model is not shown.
	Drop []string
}

// When descriptions are cut.
const (
	Auto   = "auto" // if the fixed prompt takes more than half the window
	Always = "always"
	Never  = "never"
)

// A form bounds each kind of description, in tokens. As all of a kind share
// one bound, the longest are cut first.
type form struct {
	tool int
	// A parameter whose bound is 0 loses its description.
	required, optional int
}

// whole is the form that cuts nothing.
var whole form

// steps lists ever shorter forms. Each is taken if the fixed prompt would
// otherwise take more than that percentage of the window.
var steps = []struct {
	form
	above int
}{
	{form{400, 60, 60}, 50},
	{form{200, 40, 40}, 50},
	{form{usual, 30, 30}, 50},
	{form{80, 24, 20}, 50},
	{form{50, 20, 14}, 50},
	{form{36, 20, 12}, 50},
	// A model must guess at a parameter without a description, so these wait for real need.
	{form{36, 20, 0}, 58},
	{form{24, 0, 0}, 66},
}

// usual is the bound on a tool's description that Always starts from.
const usual = 120

// A List is a client's tools as the model is shown them.
type List struct {
	wire.ToolList
	// full holds all that the client says of each tool that was cut.
	full map[string]string
}

// Whole returns the tools unchanged.
func Whole(tools *wire.ToolList) List { return List{ToolList: *tools} }

// Full returns the uncut descriptions of a tool and its parameters, or "" if
// the model has them already.
func (l List) Full(tool string) string { return l.full[tool] }

// Cut returns how many tools have lost some of their descriptions.
func (l List) Cut() int { return len(l.full) }

// A Cache holds the forms of the lists in use, so that each is made once. The
// zero Cache is ready for concurrent use.
type Cache struct {
	mu    sync.Mutex
	lists map[key]List
}

type key struct {
	raw, drop string
	form      form
}

// maxLists bounds what clients can make a Cache hold.
const maxLists = 128

// Fit returns the longest form of the tools that suits a window, which is 0 if
// unknown. Fixed gives the size of the fixed prompt with tools of a given size.
func (c *Cache) Fit(tools *wire.ToolList, p Policy, window int, fixed func(tools int) int) List {
	list := c.get(tools, p.Drop, whole)
	if p.Shorten != Auto && p.Shorten != Always {
		return list
	}
	for _, step := range steps {
		crowded := window > 0 && fixed(list.Tokens)*100 > window*step.above
		asked := p.Shorten == Always && step.tool >= usual
		if !crowded && !asked {
			break
		}
		list = c.get(tools, p.Drop, step.form)
	}
	return list
}

func (c *Cache) get(tools *wire.ToolList, drop []string, f form) List {
	if len(tools.Names) == 0 || f == whole && len(drop) == 0 {
		return Whole(tools)
	}
	k := key{tools.Raw, strings.Join(drop, "\n"), f}
	c.mu.Lock()
	list, ok := c.lists[k]
	c.mu.Unlock()
	if ok {
		return list
	}
	list = rewrite(tools, drop, f)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lists == nil || len(c.lists) >= maxLists {
		c.lists = map[key]List{}
	}
	c.lists[k] = list
	return list
}
