package wire_test

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/wire"
)

// parsed splits valid JSON with a real parser. An array's members have no names.
func parsed(t *testing.T, raw string) (kind jsontext.Kind, members wire.Object) {
	t.Helper()
	decoder := jsontext.NewDecoder(strings.NewReader(raw), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	token, _ := decoder.ReadToken()
	for kind = token.Kind(); (kind == '{' || kind == '[') && decoder.PeekKind() != kind+2; { // } and ] follow at 2
		var name string
		if kind == '{' {
			token, _ = decoder.ReadToken()
			name = token.String()
		}
		value, err := decoder.ReadValue()
		if err != nil {
			t.Fatal(err)
		}
		members = append(members, wire.Member{Name: name, Value: string(value)})
	}
	return kind, members
}

// The splitters agree with a parser on valid JSON, and on anything else fail or
// leave the fault inside a value, where Check finds it.
func FuzzSplit(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` [ ] `, `{"a":1,"a":null, "b" : [ "]" , {"c":"\\"} ] }`, `["\"", "\\\"", -1e3,true]`, "{\"\xff\\ud800\":\"\xff\"}",
		`[1,]`, `{"a":1,}`, `{"a"}`, `{a:1}`, `[1 2]`, `[[}]`, `["a`, `{}x`, `"a"`, ``,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		got, objectErr := wire.SplitObject(raw)
		elements, arrayErr := wire.SplitArray(raw)
		for _, element := range elements {
			got = append(got, wire.Member{Value: element})
		}
		if wire.Check(raw) != nil {
			for _, m := range got {
				if wire.Check(m.Value) != nil {
					return
				}
			}
			if objectErr == nil || arrayErr == nil {
				t.Fatalf("invalid JSON split into valid values: %q", got)
			}
			return
		}
		if strings.Count(raw, "[")+strings.Count(raw, "{") > wire.MaxDepth {
			return
		}
		kind, want := parsed(t, raw)
		if diff := cmp.Diff(want, got); diff != "" || (kind == '{') != (objectErr == nil) || (kind == '[') != (arrayErr == nil) {
			t.Fatalf("errors %v and %v (-want +got):\n%s", objectErr, arrayErr, diff)
		}
	})
}

func TestObjectEdits(t *testing.T) {
	const original = `{"a":1,"b":null,"a":[ 2 ],"c":"x"}`
	o := wire.Members(original)
	for _, tc := range []struct{ got, want string }{
		{o.Get("a"), "[ 2 ]"},
		{o.Get("b"), ""},
		{o.Text("a") + o.Text("c"), "x"},
		{strings.Join(o.Has("c", "b", "z", "a"), ""), "ca"},
		{o.With("a", "3").String(), `{"a":3,"b":null,"c":"x"}`},
		{o.Only("c").With("d", "4").String(), `{"c":"x","d":4}`},
		{o.Without("a").Splice("b", []string{"1", "2"}).String(), `{"b":[1,2],"c":"x"}`},
		{o.String(), original},
		{wire.Compact(`{ "a": "\u4e2d", "n": 1.50 }`), `{"a":"中","n":1.50}`},
	} {
		if tc.got != tc.want {
			t.Errorf("got %s, want %s", tc.got, tc.want)
		}
	}
}
