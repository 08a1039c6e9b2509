package secret

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func setOf(secrets ...string) Set { return NewSet(Marks(secrets)) }

func TestLines(t *testing.T) {
	got, short, err := Lines("  first-key\r\n\r\nAA==\r\nthe-longer-key\nfirst-key")
	if want := []string{"the-longer-key", "first-key"}; !slices.Equal(got, want) || short != 1 || err != nil {
		t.Errorf("got %q, %d short, %v", got, short, err)
	}
	for _, text := range []string{"", "\n", "hunter2\n", "密码密码密码", "redacted", "a\nb\nc\nd\ne\nf\ng\nh\n"} {
		if _, _, err := Lines(text); !errors.Is(err, ErrShort) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAMarkIsSalted(t *testing.T) {
	a, b := Marks([]string{"sk-live-4f9a"})[0], Marks([]string{"sk-live-4f9a"})[0]
	if bytes.Equal(a.Sum, b.Sum) || bytes.Equal(a.Salt, b.Salt) {
		t.Errorf("two marks of one secret are alike: %v and %v", a, b)
	}
}

func TestJSON(t *testing.T) {
	for _, c := range []struct{ name, secret, raw, want string }{
		{"spelling stays elsewhere", "sk-live-4f9a", `{ "a" : "\u0041", "b" : "x sk-live-4f9a y" }`, `{ "a" : "\u0041", "b" : "x [redacted] y" }`},
		{"twice in a row", "sk-live-4f9a", `["sk-live-4f9ask-live-4f9a"]`, `["[redacted][redacted]"]`},
		{"as a name", "sk-live-4f9a", `{"sk-live-4f9a":1}`, `{"[redacted]":1}`},
		{"escaped", `p/a"s&wörd😀`, `"p\/a\"s\u0026w\u00F6rd\ud83d\ude00!"`, `"[redacted]!"`},
		{"in arguments", `p/a"s\wörd`, `"{\"a\":\"\\\"p\\/a\\\"s\\\\w\\u00f6rd\\n\"}"`, `"{\"a\":\"\\\"[redacted]\\n\"}"`},
		{"after a backslash", "n12345678", `"\n12345678"`, `"\n12345678"`},
		{"a number", "4111111111", `{"a":4111111111,"b":"{\"a\":4111111111}"}`, `{"a":"9999999999","b":"{\"a\":9999999999}"}`},
		{"a protocol's word", "assistant", `{"role":"assistant","assistant":"assistant"}`, `{"role":"assistant","assistant":"[redacted]"}`},
		{"across strings", `a","bcdefgh`, `["a","bcdefgh"]`, `["a","bcdefgh"]`},
		{"cut short", "sk-live-4f9a", `["sk-live-4f9a", "sk-live-4f9a`, `["[redacted]", "[redacted]`},
	} {
		if got := setOf(c.secret).JSON(c.raw); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestPiecesFindWhatACutLeft(t *testing.T) {
	got := Pieces([]string{"ghp_0a1b2c3d4e5f6g7h8i9j", "hunter22"}).Text("ghp_0a1b2c3d4e… …g7h8i9j …5f6g7h8i9j …4e5f6g7h8i9j, hunter22, ghp_0a1b2c3d4e5f6g7h8i9j")
	if want := "[redacted]… …g7h8i9j …[redacted] …[redacted], [redacted], [redacted]"; got != want {
		t.Errorf("got %q", got)
	}
}

// checkMasking hides a secret in up to three layers of JSON.
func checkMasking(t *testing.T, before, secret, after string, layers uint8) {
	t.Helper()
	set, text := setOf(secret), before+secret+after
	layers = 1 + layers%3
	for range layers {
		quoted, _ := json.Marshal([]string{text})
		text = string(quoted)
	}
	text = set.JSON(text)
	if again := set.JSON(text); again != text {
		t.Fatalf("masked again, %q became %q", text, again)
	}
	for range layers {
		var inner []string
		if err := json.Unmarshal([]byte(text), &inner); err != nil {
			t.Fatalf("%q between %q and %q: %v in %q", secret, before, after, err, text)
		}
		text = inner[0]
	}
	if strings.Contains(text, secret) {
		t.Fatalf("%q is left in %q", secret, text)
	}
}

func TestNoSpellingHidesASecret(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(n int) string {
		alphabet, runes := []rune(`abu0"\/<&ö😀 `+"\t"), make([]rune, n)
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for i := range 2000 {
		checkMasking(t, text(random.IntN(6)), "k"+text(6+random.IntN(9))+"y", text(random.IntN(6)), uint8(i))
	}
}

func FuzzJSON(f *testing.F) {
	f.Add(`{"a":"p\/ass\u0077örd\\u0041", "b":[12345678]}`, "p/asswörd")
	f.Fuzz(func(t *testing.T, raw, secret string) {
		secrets, _, err := Lines(secret)
		if err != nil || !utf8.ValidString(secret) {
			return
		}
		for _, set := range []Set{setOf(secrets...), Pieces(secrets)} {
			if masked := set.JSON(raw); json.Valid([]byte(raw)) && !json.Valid([]byte(masked)) {
				t.Errorf("%q became %q", raw, masked)
			}
		}
	})
}

func BenchmarkJSON(b *testing.B) {
	message, _ := json.Marshal(map[string]string{"role": "tool", "content": strings.Repeat("\tif err != nil { return \"no\" }\n", 100)})
	raw, set := "["+strings.Repeat(string(message)+",", 300)+"0]", setOf("sk-live-4f9a0c1d2e3f")
	b.SetBytes(int64(len(raw)))
	for b.Loop() {
		set.JSON(raw)
	}
}
