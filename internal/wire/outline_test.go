package wire

import (
	"slices"
	"strings"
	"testing"
)

func TestAnOutlineAgreesWithSplittingByLevel(t *testing.T) {
	const raw = ` {"a": [ {"a":[{"n":"]\""}], "b":[1]}, 2, {"a":"text"} ], "b":{"a":[]}} `
	var check func(o Outline, raw string)
	check = func(o Outline, raw string) {
		elements := Members(raw).Array("a")
		if !slices.Equal(o.Object, Members(raw)) || len(o.List("a")) != len(elements) {
			t.Fatalf("%s became %+v", raw, o)
		}
		for i, item := range o.List("a") {
			check(item, elements[i])
		}
	}
	o, err := SplitOutline(raw, "a")
	if err != nil {
		t.Fatal(err)
	}
	check(o, raw)

	deep := strings.Repeat(`{"a":[`, MaxDepth) + strings.Repeat("]}", MaxDepth)
	for _, bad := range []string{"", "[]", `{"a":[{]}`, `{"a":[`, "{}{}", deep} {
		if _, err := SplitOutline(bad, "a"); err == nil {
			t.Errorf("%.20q was accepted", bad)
		}
	}
}
