package shorten

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// A rewriter puts a list of tools in one form. It splices raw JSON, so what it
// does not know stays as it was.
type rewriter struct {
	form    form
	drop    []string
	full    map[string]string
	changed bool
}

func rewrite(tools *wire.ToolList, drop []string, f form) List {
	w := rewriter{form: f, drop: drop, full: map[string]string{}}
	kept := w.tools(wire.Elements(tools.Raw), "")
	if !w.changed {
		return Whole(tools)
	}
	return List{*wire.NewToolList(kept), w.full}
}

func (w *rewriter) tools(tools []string, namespace string) (kept []string) {
	for _, raw := range tools {
		tool := wire.Members(raw)
		// A result may refer to a deferred tool, and is refused if that is missing.
		if slices.Contains(w.drop, wire.ToolName(tool)) && tool.Get("defer_loading") != "true" {
			w.changed = true
			continue
		}
		if members := tool.Array("tools"); len(members) > 0 {
			if members = w.tools(members, wire.ToolName(tool)); len(members) == 0 {
				continue
			}
			tool = tool.With("tools", wire.Array(members...))
		}
		if tool != nil {
			raw = w.tool(tool, namespace).String()
		}
		kept = append(kept, raw)
	}
	return kept
}

func (w *rewriter) tool(tool wire.Object, namespace string) wire.Object {
	if w.form == whole {
		return tool
	}
	for _, wrapper := range []string{"function", "custom"} {
		if inner := tool.Object(wrapper); inner != nil {
			return tool.With(wrapper, w.tool(inner, namespace).String())
		}
	}
	c := cutter{form: w.form}
	description := tool.Text("description")
	tool = c.describe(tool, w.form.tool)
	for _, name := range []string{"parameters", "input_schema"} {
		if schema := tool.Get(name); schema != "" {
			tool = tool.With(name, c.schema(schema, "", true))
		}
	}
	if c.cut {
		w.changed = true
		// A call is known by its name alone, which several namespaces may have.
		if namespace != "" {
			description = "In " + namespace + ": " + description
		}
		name := tool.Text("name")
		w.full[name] = strings.TrimSpace(w.full[name] + "\n" + description + "\n" + strings.Join(c.parameters, "\n"))
	}
	return tool
}

// A cutter cuts the descriptions of one tool.
type cutter struct {
	form form
	cut  bool
	// parameters has a line for each description that was cut from the schema.
	parameters []string
}

// describe cuts the description of a tool or a schema to a bound.
func (c *cutter) describe(o wire.Object, bound int) wire.Object {
	text := o.Text("description")
	short := abridge(text, bound)
	if short == text {
		return o
	}
	c.cut = true
	if bound == 0 {
		return o.Without("description")
	}
	return o.With("description", wire.Marshal(short))
}

// The keywords of JSON Schema that hold schemas. Under any other, such as
// "default" or "enum", a description is data.
var (
	holdsByName = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
	holdsSome   = []string{
		"items", "prefixItems", "additionalItems", "contains", "additionalProperties", "propertyNames",
		"anyOf", "oneOf", "allOf", "not", "if", "then", "else",
	}
)

// schema cuts the descriptions in a schema, or in an array of them, for the
// parameter at path.
func (c *cutter) schema(raw, path string, required bool) string {
	if list := wire.Elements(raw); len(list) > 0 {
		for i := range list {
			list[i] = c.schema(list[i], path, required)
		}
		return wire.Array(list...)
	}
	original := wire.Members(raw)
	if len(original) == 0 {
		return raw
	}
	bound := c.form.optional
	if required {
		bound = c.form.required
	}
	schema := c.describe(original, bound)
	if text := original.Text("description"); text != schema.Text("description") {
		c.parameters = append(c.parameters, "- "+cmp.Or(path, "arguments")+": "+text)
	}
	for i, m := range schema {
		switch {
		case slices.Contains(holdsSome, m.Name):
			schema[i].Value = c.schema(m.Value, path, required)
		case slices.Contains(holdsByName, m.Name) && len(wire.Members(m.Value)) > 0:
			needed, members := map[string]bool{}, wire.Members(m.Value)
			for _, name := range schema.Array("required") {
				needed[wire.Unquote(name)] = required
			}
			for j, p := range members {
				members[j].Value = c.schema(p.Value, strings.TrimPrefix(path+"."+p.Name, "."), needed[p.Name])
			}
			schema[i].Value = members.String()
		}
	}
	return schema.String()
}
