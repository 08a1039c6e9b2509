package upstream

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"testing"
)

// FuzzParseOverflow checks that sizes are never negative, and that a model's
// reply is never taken for an overflow, whatever it says.
func FuzzParseOverflow(f *testing.F) {
	f.Add(`{"error":{"type":"exceed_context_size_error","n_ctx":8192,"n_prompt_tokens":-1}}`)
	f.Add(`{"response":{"error":"maximum context length is 99999999999 tokens"}}`)
	f.Add("prompt is too long: 9000 tokens > 8192")
	f.Fuzz(func(t *testing.T, body string) {
		if o, ok := ParseOverflow([]byte(body)); o.Window < 0 || o.Prompt < 0 || !ok && o != (Overflow{}) {
			t.Errorf("got %+v, %t", o, ok)
		}
		content, _ := json.Marshal(body)
		if o, ok := ParseOverflow([]byte(`{"choices":[{"delta":{"content":` + string(content) + `}}]}`)); ok {
			t.Errorf("a reply was taken for %+v", o)
		}
	})
}

// FuzzRetryable checks that no header gives a negative wait.
func FuzzRetryable(f *testing.F) {
	for _, value := range []string{"1.5", "-1", "NaN", "Inf", "1e300", "Mon, 02 Jan 2006 15:04:05 GMT"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, name := range []string{"Retry-After", "Retry-After-Ms"} {
			if wait, ok := Retryable(http.StatusTooManyRequests, http.Header{name: {value}}); !ok || wait < 0 {
				t.Errorf("%s: got %v, %t", name, wait, ok)
			}
		}
	})
}

// FuzzAddress checks that no client's path leads away from the server's host
// and prefix, and that an address prints without its credentials.
func FuzzAddress(f *testing.F) {
	f.Add("http://user:secret@127.0.0.1:8080/api/v1/?key=secret", "/v1/../../admin?x")
	f.Add("HTTPS://[::1]/v1beta/openai/chat/completions", "//localhost/models")
	f.Fuzz(func(t *testing.T, base, target string) {
		a, err := parseAddress(base)
		if err != nil {
			return
		}
		if a.base.User != nil || a.base.RawQuery != "" {
			t.Errorf("prints as %s", a)
		}
		u := a.resolve(target)
		if u.Host != a.base.Host || !strings.HasPrefix(path.Join("/", u.Path), path.Join("/", a.root)) {
			t.Errorf("%s is outside %s", u, a)
		}
	})
}

// FuzzWindow checks that no answer to a probe raises a window that the user gave, or takes it away.
func FuzzWindow(f *testing.F) {
	f.Add(props(-1))
	f.Add(`{"data":[{"id":"m","max_model_len":4096,"parent":"m"}],"has_more":true}`)
	f.Add(`{"models":[{"name":"m","context_length":99999,"key":"m","loaded_instances":[{"id":"m"}]}]}`)
	f.Fuzz(func(t *testing.T, reply string) {
		const given = 8192
		s := piped(t, Options{Window: given}, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte(reply))
		}))
		if got := s.Window(t.Context(), "m", nil); got.Tokens <= 0 || got.Tokens > given {
			t.Errorf("got %+v", got)
		}
	})
}
