package guard

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// FuzzToken checks that the token is found only in a request that holds it.
func FuzzToken(f *testing.F) {
	const secret = "0123456789abcdef"
	f.Add("/t/"+secret+"/v1/models", "", "")
	f.Add("/t//"+secret[1:], "Bearer "+secret+"0", secret[:15])
	f.Add("/t/", "Bearer  "+secret, "")
	token, err := newToken(secret)
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, path, key, password string) {
		r := &http.Request{URL: &url.URL{Path: path}, Header: http.Header{"X-Api-Key": {key}}}
		r.SetBasicAuth("user", password)
		if _, found := token.take(r); found && !strings.Contains(path+" "+key+" "+password, secret) {
			t.Error("admitted without the token")
		}
		r.Header.Set(Header, secret)
		if passed, found := token.take(r); !found || passed.Header.Get(Header) != "" {
			t.Errorf("with the token: found is %t, and the header is %q", found, passed.Header.Get(Header))
		}
	})
}
