package clients

import (
	"path"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// arguments are those of a call, or any other JSON object.
type arguments map[string]any

func decode(text string, into any) bool {
	return json.Unmarshal([]byte(text), into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)) == nil
}

// parseArguments takes free-form text for the one argument "input".
func parseArguments(text string) (a arguments) {
	if !decode(text, &a) || a == nil {
		return arguments{"input": text}
	}
	return a
}

func (a arguments) String() string {
	text, _ := json.Marshal(map[string]any(a), jsontext.AllowInvalidUTF8(true), json.Deterministic(true)) // it holds only JSON's types
	return string(text)
}

// lookup returns the first of the named arguments that is a string or a number.
func (a arguments) lookup(names ...string) (text string, found bool) {
	for _, name := range names {
		switch value := a[name].(type) {
		case string:
			return value, true
		case float64:
			return strconv.FormatFloat(value, 'f', -1, 64), true
		}
	}
	return "", false
}

func (a arguments) text(names ...string) string {
	text, _ := a.lookup(names...)
	return text
}

// list returns the first of the named arguments that is a list. Its strings
// and numbers become objects with the one member "text".
func (a arguments) list(names ...string) []arguments {
	for _, name := range names {
		values, ok := a[name].([]any)
		if !ok {
			continue
		}
		items := make([]arguments, len(values))
		for i, value := range values {
			if items[i], ok = value.(map[string]any); !ok {
				items[i] = arguments{"text": value}
			}
		}
		return items
	}
	return nil
}

// texts returns the strings in the named lists.
func (a arguments) texts(names ...string) (texts []string) {
	for _, item := range a.list(names...) {
		if text := item.text("text"); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// IsAbs reports whether a path of a [File] does not depend on the working folder.
func IsAbs(file string) bool {
	return strings.HasPrefix(file, "/") || strings.HasPrefix(file, "~") || len(file) > 2 && file[1:3] == ":/"
}

// resolve returns the clean path of file as seen from folder, which may be empty.
func resolve(folder, file string) string {
	if file = strings.ReplaceAll(file, `\`, "/"); IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(folder, file)
}

func isPath(text string) bool {
	return text != "" && len(text) <= 250 && !strings.ContainsAny(text, "\r\n*`") && !strings.Contains(text, "://")
}

func hasExtension(file string) bool {
	extension := path.Ext(file)
	return len(extension) > 1 && extension != path.Base(file) && strings.Trim(extension, ".0123456789") != ""
}
