package history_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/unicode/norm"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/history"
	"github.com/handoff/handoff/internal/search/lookup"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

func TestSearchRanks(t *testing.T) {
	for _, tt := range []struct {
		name, query string
		events      []*event
		want        []seq
	}{
		{"phrase before frequency", "key rotation", users("we talked at some length, and only then came to key rotation", "x", "rotation rotation, key key"), []seq{1, 3}},
		{"phrase of common words", "to be or not", users("not to or be", "x", "whether to be or not, he asked at some length"), []seq{3, 1}},
		{"any order", "rotation vault", users("the vault does its rotation", "x", "a vault"), []seq{1, 3}},
		{"rare word counts more", "build ocelot", users("ocelot here", "x", "build here", "x", "build there"), []seq{1, 5, 3}},
		{"stems", "rotating keys", users("she rotated the key", "x"), []seq{1}},
		{"function words are not hits", "role of the vault", users("the end of the day", "x", "vault role"), []seq{3}},
		{"camelCase part", "persistence", users("class SessionPersistenceLayer", "x"), []seq{1}},
		{"snake_case as camelCase", "retainTokens", users("tokens to retain", "x", "RETAIN_TOKENS=4 is set here"), []seq{3, 1}},
		{"identifier in lower case", "sessionid", users("the sessionId", "x", "a session"), []seq{1}},
		{"acronym", "server", users("HTTPServer", "x"), []seq{1}},
		{"path", "store/append.go", users("go store append", "x", "edit internal/store/append.go now"), []seq{3, 1}},
		{"accents and case", "CAFE", users("le café", "x"), []seq{1}},
		{"Chinese word", "熔断", users("支付网关的熔断阈值", "x", "判断熔点"), []seq{1}},
		{"Chinese character", "猫", users("我的猫很好", "x", "狗"), []seq{1}},
		{"Chinese sentence", "熔断阈值是多少", users("支付网关的熔断阈值已经改了", "x", "这是值得的"), []seq{1, 3}},
		{"Japanese", "設定", users("サーバーの設定を変えた", "x"), []seq{1}},
		{"Korean with a particle", "서버", users("어제 서버를 재시작했다", "x"), []seq{1}},
		{"decomposed Korean, as in a file name", "서버", users(norm.NFD.String("서버설정.txt"), "x"), []seq{1}},
		{"decomposed and half-width kana", "ガス", users(norm.NFD.String("ガス代"), "x", "ｶﾞｽです", "x", "カス"), []seq{1, 3}},
		{"decomposed query", norm.NFD.String("서버"), users("서버를", "x", "서울"), []seq{1}},
		{"part of a very long name", "ocelot", users(strings.Repeat("test_that_", 12)+"ocelot", "x"), []seq{1}},
		{"encoded data", strings.Repeat("ab12", 50), users(strings.Repeat("ab12", 50), "x"), []seq{1}},
		{"operators are words", `foo AND NOT "bar* NEAR(`, users("foo bar", "x"), []seq{1}},
		{"after an escape in a call", "ocelot", []*event{reply("", call("a", "write", `{"text":"one\nocelot"}`))}, []seq{1}},
		{"escaped Chinese in a call", "熔断", []*event{reply("", call("a", "write", `{"text":"\u7194\u65ad"}`))}, []seq{1}},
		{"a matching neighbour lifts", "port staging", users("port one", "staging two", "x", "x", "port six", "x", "staging ten"), []seq{2, 1, 7, 5}},
		{"the answer beside a question", "which port does staging use?", users("x", "x", "Pick a port for staging", "8443"), []seq{3, 4, 2}},
		{"a question's neighbours before a match of one common word", "which port does staging use?", users(
			"the port is open", "x", "x", "pick a port for staging", "8443", "x", "x", "a port", "x", "x", "a port again"), []seq{4, 5, 3, 8, 11, 1, 9, 7, 10, 2}},
		{"original before its handoff", "walrus bucket", []*event{
			user(numberedLines(2000) + "use the walrus bucket"), edit(conversation.KindHandoff, 1, 1, "walrus bucket, walrus bucket"),
		}, []seq{1, 2}},
		{"original words before a handoff's", "bucket walrus", []*event{
			user(numberedLines(2000) + "use the walrus bucket"), edit(conversation.KindHandoff, 1, 1, "walrus bucket, walrus bucket"),
		}, []seq{1, 2}},
		{"no excerpts", "ocelot", []*event{user("ocelot at length"), edit(conversation.KindExcerpt, 1, 1, "ocelot")}, []seq{1}},
		{"no hidden rounds", "ocelot", []*event{as(conversation.KindLookup, reply("ocelot"))}, nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFixture(t)
			f.start("s", tt.events...)
			if diff := cmp.Diff(tt.want, seqsOf(f.search(tt.query))); diff != "" {
				t.Errorf("hits (-want +got):\n%s", diff)
			}
		})
	}
}

// Every use of an identifier, however long its event, comes before the events that merely stand beside one.
func TestNeighboursDoNotDisplaceAnIdentifier(t *testing.T) {
	for _, name := range []string{"retainTokens", "RETAIN_TOKENS", "store/append.go", "9f3c2ab71", "ocelot-7731", "--frobnicate", "ENOSPC", "`frobnicate`"} {
		f := newFixture(t)
		dense := strings.Repeat(name+" ", 6)
		f.start("s", users("x", dense, "x", "x", "x", dense, "x", "x", "x", numberedLines(300)+name, "x")...)
		for _, query := range []string{name, name + "?", "where is " + name, "what did we do about " + name + "?"} {
			if got := seqsOf(f.search(query)); len(got) < 3 || !slices.Equal(slices.Sorted(slices.Values(got[:3])), []seq{2, 6, 10}) {
				t.Errorf("%q found %v, want 2, 6 and 10 first", query, got)
			}
		}
	}
}

func TestLookupsThroughOtherHostsAreNotHits(t *testing.T) {
	for _, name := range []string{"session_event_search", "mcp__handoff__session_search", "handoff_session_event_read"} {
		for _, apart := range []bool{false, true} {
			f := newFixture(t)
			f.start("s", user(numberedLines(200)), reply("Both.", call("a", name, `{"query":"ocelot"}`), call("b", "bash", `{"command":"grep lynx"}`)))
			if apart {
				f.search("lynx") // so the call is indexed before its results exist
			}
			f.add("s", result("a", "seq 1 ocelot"), result("b", "ocelot.txt"))
			if got := seqsOf(f.search("ocelot")); !slices.Equal(got, []seq{4}) {
				t.Errorf("%s, indexed apart %t: found %v, want only the client's result", name, apart, got)
			}
			if got := seqsOf(f.search("lynx")); !slices.Equal(got, []seq{2}) {
				t.Errorf("%s: found %v, want the client's call", name, got)
			}
		}
	}
}

func TestSnippets(t *testing.T) {
	const fact = "The vault role for key rotation is ocelot-7731, as agreed."
	log := numberedLines(15_000)
	for _, tt := range []struct {
		name, query string
		event       *event
		want        string
		matches     []string
		readsAs     string
	}{
		{"deep in a megabyte", "ocelot", user(log + fact + "\r\n" + log), fact, []string{"ocelot"}, fact},
		{"best line, not first", "vault rotation role", user("vault\n" + log + fact), fact, []string{"vault", "role", "rotation"}, fact},
		{"several lines in order", "lynx ocelot", user("a lynx\nx\nan ocelot"), "a lynx\nan ocelot", []string{"lynx", "ocelot"}, "a lynx"},
		{"phrase across lines", "key rotation", user("x\nthe key\nrotation went well\ny"), "the key\nrotation went well", []string{"key", "rotation"}, "the key"},
		{"compound", "熔断", user("é\n网关的熔断阈值"), "网关的熔断阈值", []string{"熔断"}, "网关"},
		{
			"in a call", "ocelot", reply("é", call("a", "session_search", "{}"), call("b", "write", `{"text":"\u00e9\nan \"ocelot\"\nend"}`)),
			`an "ocelot"`,
			[]string{"ocelot"},
			`an \"ocelot`,
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := newFixture(t)
			f.start("s", tt.event)
			hit := f.search(tt.query)[0]
			if hit.Text != tt.want {
				t.Errorf("snippet %q, want %q", hit.Text, tt.want)
			}
			var matches []string
			for _, m := range hit.Matches {
				matches = append(matches, string([]rune(hit.Text)[m[0]:m[1]]))
			}
			if diff := cmp.Diff(tt.matches, matches); diff != "" {
				t.Errorf("matches (-want +got):\n%s", diff)
			}
			page := f.run("s", lookup.EventRead, fmt.Sprintf(`{"seq":1,"offset":%d}`, hit.Offset))
			if _, text, _ := strings.Cut(page, "\n"); !strings.HasPrefix(text, tt.readsAs) {
				t.Errorf("offset %d reads %.60q, want %q", hit.Offset, text, tt.readsAs)
			}
		})
	}
}

func TestSnippetOfOneHugeLine(t *testing.T) {
	f := newFixture(t)
	filler := strings.Repeat("lorem ipsum ", 40_000)
	f.start("s", user(filler+"the role is ocelot-7731 now "+filler))
	got := f.search("ocelot")[0].Text
	if !strings.Contains(got, "the role is ocelot-7731 now") || !strings.HasPrefix(got, "…") || !strings.HasSuffix(got, "…") || tokens.Estimate(got) > 200 {
		t.Errorf("snippet %q", got)
	}
}

func TestScoresIgnoreOtherSessions(t *testing.T) {
	f := newFixture(t)
	f.start("s", users("an ocelot", "a lynx")...)
	before := f.search("ocelot")
	f.create(store.Session{ID: "other", Owner: "someone"}, users("ocelot", "ocelot", numberedLines(50))...)
	if diff := cmp.Diff(before, f.search("ocelot")); diff != "" {
		t.Errorf("another owner's events changed the hits:\n%s", diff)
	}
}

// FuzzSearch checks that any query is data, and finds the text that it was taken from.
func FuzzSearch(f *testing.F) {
	for _, query := range []string{
		"", `"`, "foo-bar", "a OR b*", "col:x^", "NEAR(a b)", "'; DROP TABLE events; --", "\x00", "\xff熔\xfe", "断", "_", "___a", "e\u0301", "\u0301",
		"ǅİß", `C:\new\u12`, strings.Repeat("ab ", 500), strings.Repeat("é", 200), "a\r\nb\r", "熔断a熔", "the",
	} {
		f.Add(query)
	}
	shared, n := newFixture(f), 0
	f.Fuzz(func(t *testing.T, query string) {
		fix := *shared
		fix.TB, n = t, n+1
		id := fmt.Sprint(n)
		fix.start(id, user(query), reply("", call("a", "bash", query)))
		hits, err := fix.Search(t.Context(), history.Search{Query: query, Scope: store.Scope{Sessions: []string{id}}, SnippetTokens: 40})
		if errors.Is(err, history.ErrNoWords) {
			return
		}
		if err != nil || !slices.Contains(seqsOf(hits), 1) {
			t.Fatalf("Search(%q) = %v, %v", query, seqsOf(hits), err)
		}
		for _, hit := range hits {
			for _, m := range hit.Matches {
				if m[0] >= m[1] || m[1] > len([]rune(hit.Text)) {
					t.Errorf("match %v lies outside %q", m, hit.Text)
				}
			}
			fix.run(id, lookup.EventRead, fmt.Sprintf(`{"seq":%d,"offset":%d}`, hit.Seq, hit.Offset))
		}
	})
}
