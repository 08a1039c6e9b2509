package doctor

import (
	"net/http"
	"os"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/wire"
)

const (
	openAIKey      = "OPENAI_API_KEY"
	anthropicKey   = "ANTHROPIC_API_KEY"
	anthropicToken = "ANTHROPIC_AUTH_TOKEN"
	anthropicHost  = "api.anthropic.com"
)

// A key is the name of the variable that holds the server's key. If it is empty,
// no key is sent.
type key string

func (k key) value() string { return os.Getenv(string(k)) }

// header returns the headers of a request in a dialect.
func (k key) header(d wire.Dialect) http.Header {
	h := http.Header{"Content-Type": {"application/json"}}
	if k == anthropicToken {
		d.Authorize(h, "")
		wire.Bearer(h, k.value())
	} else {
		d.Authorize(h, k.value())
	}
	return h
}

// key returns the key that the agent sends under `handoff run`. That of an
// unknown client is guessed only on request, as it may be another server's.
func (p Patient) key(guess bool) key {
	configured := key(p.Config.Upstreams[config.DefaultUpstream].APIKeyEnv)
	_, _, known := p.agent()
	switch {
	case p.Found:
		return ""
	case configured.value() != "" || !known && !guess:
		return configured
	case p.dialect().Name() != config.DialectMessages:
		return openAIKey
	case key(anthropicKey).value() != "":
		return anthropicKey
	case key(anthropicToken).value() != "":
		return anthropicToken
	case known && p.Server.URL("/").Hostname() == anthropicHost:
		return "" // the agent has a login
	}
	return anthropicKey
}

// refused is the finding for a server that did not accept the key.
func (k key) refused(check string, status int) Finding {
	f := Finding{Check: check, Status: Fail}
	switch {
	case k == "":
		f.Detail = "the server wants a key"
		f.Remedy = "Name the server with --upstream, and its key's variable with upstreams.default.apiKeyEnv."
	case k.value() == "" && k != openAIKey && k != anthropicKey: // not quoted: it may be the key itself
		f.Detail = "the server wants a key, and the variable that upstreams.default.apiKeyEnv names is not set"
		f.Remedy = "Export the server's key under that name."
	case k.value() == "":
		f.Detail = "the server wants a key, and $" + string(k) + " is not set"
		f.Remedy = "Export the server's key as " + string(k) + "."
	default:
		f.Detail = "the server refused the key in $" + string(k)
		f.Remedy = "Export this server's key there, or name another variable with upstreams.default.apiKeyEnv."
	}
	f.Detail += " (" + http.StatusText(status) + ")"
	return f
}

func refusesKey(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}
