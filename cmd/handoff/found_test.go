package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAFoundServerGetsNoKeyInAQuery(t *testing.T) {
	var query string
	server := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { query = r.URL.RawQuery })
	withoutKeys(server).ServeHTTP(nil, httptest.NewRequest(http.MethodPost, "/v1/messages?api-key=a&beta=true&key=b", nil))
	if query != "beta=true" {
		t.Errorf("the server got the query %q", query)
	}
}
