package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A field binds a key to the variable that holds its value.
type field struct {
	name string
	// decode stores a value that is not empty.
	decode func(*node) error
	// list reports what is stored, given the field's full key.
	list func(key string) []Setting
}

// decodeFields decodes the mapping n, refusing keys that are not among fields.
func decodeFields(n *node, fields []field) error {
	if err := n.expect(mapping); err != nil {
		return err
	}
	for _, c := range n.children {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.name == c.name }) {
			return c.errorf("unknown key; %s", hint(c.name, fields))
		}
	}
	for _, f := range fields {
		if c := n.given(f.name); c != nil {
			if err := f.decode(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func listFields(key string, fields []field) []Setting {
	var settings []Setting
	for _, f := range fields {
		settings = append(settings, f.list(join(key, f.name))...)
	}
	return settings
}

// section is a field that holds other fields.
func section(name string, fields ...field) field {
	return field{
		name:   name,
		decode: func(n *node) error { return decodeFields(n, fields) },
		list:   func(key string) []Setting { return listFields(key, fields) },
	}
}

// value is a field that holds a single value.
func value[T any](name string, p *T, parse func(string) (T, error), format func(T) string) field {
	return field{
		name: name,
		decode: func(n *node) error {
			if err := n.expect(scalar); err != nil {
				return err
			}
			v, err := parse(n.text)
			if err != nil {
				return n.errorf("%v", err)
			}
			*p = v
			return nil
		},
		list: func(key string) []Setting { return []Setting{{Key: key, Value: format(*p)}} },
	}
}

func verbatim(s string) string { return s }

func text(name string, p *string) field {
	return value(name, p, func(s string) (string, error) { return s, nil }, verbatim)
}

func choice(name string, p *string, options ...string) field {
	return value(name, p, func(s string) (string, error) { return parseChoice(s, options...) }, verbatim)
}

// either is a choice of two words, which stand for false and true.
func either(name string, p *bool, off, on string) field {
	parse := func(s string) (bool, error) {
		option, err := parseChoice(s, off, on)
		return option == on, err
	}
	return value(name, p, parse, func(set bool) string {
		if set {
			return on
		}
		return off
	})
}

func parseChoice(s string, options ...string) (string, error) {
	if option := strings.ToLower(s); slices.Contains(options, option) {
		return option, nil
	}
	return "", fmt.Errorf("want one of %s, not %q", strings.Join(options, ", "), s)
}

func boolean(name string, p *bool) field { return value(name, p, parseBool, strconv.FormatBool) }

func parseBool(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("want true or false, not %q", s)
}

func count(name string, p *int) field {
	return value(name, p, func(s string) (int, error) {
		n, err := strconv.Atoi(s)
		if err != nil || n < 0 {
			return 0, fmt.Errorf("want a whole number, 0 or more, not %q", s)
		}
		return n, nil
	}, strconv.Itoa)
}

func tokenCount(name string, p *int, least Tokens) field {
	return value(name, p, func(s string) (int, error) {
		var t Tokens
		if err := t.Set(s); err != nil {
			return 0, fmt.Errorf("%q: %w", s, err)
		}
		if t < least {
			return 0, errors.New("must be at least " + least.String())
		}
		return int(t), nil
	}, strconv.Itoa)
}

func ratio(name string, p *float64) field {
	return value(name, p, func(s string) (float64, error) {
		if r, err := strconv.ParseFloat(s, 64); err == nil && r > 0 && r <= 1 {
			return r, nil
		}
		return 0, fmt.Errorf("want a number above 0 and at most 1, such as 0.5, not %q", s)
	}, func(r float64) string { return strconv.FormatFloat(r, 'f', -1, 64) })
}
