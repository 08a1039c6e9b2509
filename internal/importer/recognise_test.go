package importer_test

import (
	"fmt"
	"strings"
	"testing"
)

const hello = `{"role":"user","content":"Hello."}`

func TestDialectsAreToldApart(t *testing.T) {
	for body, want := range map[string]string{
		`{"model":"m","messages":[` + hello + `],"options":{"num_ctx":8192}}`:                      "ollama",
		`[{"role":"user","content":"Look.","images":["AAAA"]}]`:                                    "ollama",
		`[` + hello + `,{"role":"assistant","content":"Hi.","thinking":"Hm."}]`:                    "ollama",
		`[{"role":"assistant","tool_calls":[{"function":{"arguments":{}}}]}]`:                      "ollama",
		`[{"role":"assistant","tool_calls":[{"type":"function","function":{"arguments":{}}}]}]`:    "chat",
		`{"model":"m","messages":[` + hello + `],"stream":false,"max_tokens":9}`:                   "chat",
		`{"messages":[{"role":"user","content":[{"type":"image_url"}]}],"format":""}`:              "chat",
		`{"messages":[` + hello + `],"system":"Be brief."}`:                                        "messages",
		`{"messages":[` + hello + `],"tools":[{"input_schema":{}}]}`:                               "messages",
		`[` + hello + `,{"role":"assistant","content":[{"type":"tool_use"}]}]`:                     "messages",
		`[{"role":"user","content":[{"type":"image","source":{}}]}]`:                               "messages",
		`{"input":[` + hello + `]}`:                                                                "responses",
		`{"messages":[{"role":"user","content":[{"type":"input_text"}]}],"input":"x","model":"m"}`: "chat",
		`{"model":"m","input":"Hello."}`:                                                           "responses",
		`[` + hello + `,{"type":"function_call","call_id":"c1"}]`:                                  "responses",
		`[{"role":"user","content":[{"type":"input_text","text":"Hello."}]}]`:                      "responses",
	} {
		c, err := readText(t, body)
		if err != nil {
			t.Errorf("%s: %v", body, err)
		} else if got := c.Dialect.Name(); got != want || len(c.Events) == 0 {
			t.Errorf("%s is read as %d events of %s, want %s", body, len(c.Events), got, want)
		}
	}
}

func TestLookalikesAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		`[` + hello + `,{"role":"tool","content":[{"type":"tool-result","output":{"value":"x"}}]}]`: "Vercel AI SDK",
		`{"messages":[{"role":"user","parts":[{"type":"text","text":"x"}]}]}`:                       "Vercel AI SDK",
		`[{"role":"user","parts":[{"text":"x"}]}]`:                                                  "Gemini API",
		`{"contents":[{"role":"user","parts":[{"text":"x"}]}]}`:                                     "Gemini API",
		`{"messages":[{"role":"user","content":[{"text":"x"}]}]}`:                                   "Converse",
		`[` + hello + `,{"role":"assistant","content":[{"toolUse":{}}]}]`:                           "Converse",
		`[` + hello + `,{"role":"toolResult","content":"x"}]`:                                       "pi's messages",
		`[` + hello + `,{"role":"assistant","content":[{"type":"toolRequest"}]}]`:                   "goose",
		`[{"type":"human","content":"x"},{"type":"ai","content":"x"}]`:                              "LangChain",
		`{"type":"system","subtype":"init"}` + "\n" + `{"type":"user","session_id":"s"}`:            "printed output",
		`{"id":"t1","timestamp":"x"}` + "\n" + `{"record_type":"state"}`:                            "early Codex",
		`{"input":[` + hello + `,{"role":"tool","content":"x"}]}`:                                   "a mix of",
		`{"system":"x","messages":[` + hello + `,{"role":"tool","content":"x"}]}`:                   "a mix of",
	} {
		f := newFixture(t)
		path := f.write("saved.json", text)
		if r := f.run(path)[0]; r.Err == nil || !strings.Contains(r.Err.Error(), want) {
			t.Errorf("%s: error %v, want %q", text, r.Err, want)
		}
		if r := f.run(f.dir)[0]; r.Err != nil || !strings.Contains(fmt.Sprint(r.Warnings), want) || len(f.sessions()) > 0 {
			t.Errorf("%s in a folder: %+v, want only a warning of %q", text, r, want)
		}
	}
}

func TestResultsAreNeverEmptyInSilence(t *testing.T) {
	read := func(content string) (text string, warnings []string) {
		result := `{"role":"tool","tool_call_id":"c1","content":` + content + `}`
		c, err := readText(t, `[`+result+`,`+result+`]`)
		check(t, err)
		return c.Events[0].Text, c.Warnings
	}
	for _, data := range []string{`{"stdout":"ok"}`, `[{"name":"a.go"}]`, `["a.go"]`, `42`} {
		if text, warnings := read(data); text != data || warnings != nil {
			t.Errorf("%s is read as %q, with warnings %q", data, text, warnings)
		}
	}
	if _, warnings := read(`[{"type":"unheard-of","value":"ok"}]`); !strings.Contains(fmt.Sprint(warnings), "none of its 2 tool results") {
		t.Errorf("warnings %q", warnings)
	}
}
