package importer_test

import "testing"

func TestOllamasBodiesAreToldFromChats(t *testing.T) {
	const hello = `{"role":"user","content":"Hello."}`
	for body, want := range map[string]string{
		`{"model":"m","messages":[` + hello + `],"options":{"num_ctx":8192}}`:         "ollama",
		`[{"role":"user","content":"Look.","images":["AAAA"]}]`:                       "ollama",
		`[` + hello + `,{"role":"assistant","content":"Hi.","thinking":"Hm."}]`:       "ollama",
		`{"model":"m","messages":[` + hello + `],"stream":false}`:                     "chat",
		`{"messages":[{"role":"user","content":[{"type":"image_url"}]}],"format":""}`: "chat",
	} {
		c, err := readText(t, body)
		check(t, err)
		if got := c.Dialect.Name(); got != want {
			t.Errorf("%s is read as %s, want %s", body, got, want)
		}
	}
}
