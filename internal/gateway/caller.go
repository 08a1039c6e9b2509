package gateway

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
)

// A caller is who a request comes from, as far as its URL and headers tell.
type caller struct {
	workspace string
	// credential is a hash of the caller's key.
	credential string
	// keyless callers all have one credential, which therefore proves nothing.
	keyless bool
	// clientID is the agent's own session id: a hint, since side requests and
	// subagents share it, and many agents send none.
	clientID string
	// userAgent is the header.
	userAgent string
	// sideRequest is set if the client says that this request is no turn of the conversation.
	sideRequest bool
	subagent    bool
}

var sessionHeaders = []string{"X-Claude-Code-Session-Id", "Session-Id", "Session_id", "X-Session-Id", "X-Session-Affinity", "X-Deepseek-Harness-Session-Id"}

// callerOf takes a hint for the session id, which the headers override.
func callerOf(h http.Header, hint, workspace string) caller {
	c := caller{workspace: workspace, userAgent: h.Get("User-Agent")}
	secret := cmp.Or(h.Get("X-Api-Key"), h.Get("Api-Key"))
	if fields := strings.Fields(h.Get("Authorization")); len(fields) > 0 && fields[len(fields)-1] != secret {
		secret += fields[len(fields)-1] // without its scheme, so that one key is one owner in every dialect
	}
	sum := sha256.Sum256([]byte("handoff owner\n" + secret))
	c.credential, c.keyless = hex.EncodeToString(sum[:16]), secret == ""

	for _, name := range sessionHeaders {
		c.clientID = cmp.Or(c.clientID, h.Get(name))
	}
	c.clientID = cmp.Or(c.clientID, hint)
	agent := h.Get("X-Claude-Code-Agent-Id")
	if thread := h.Get("Thread-Id"); h.Get("X-Openai-Subagent") != "" && thread != c.clientID {
		agent = thread // a subagent of Codex may start from its parent's whole history
	}
	if agent != "" {
		c.clientID += "/" + agent
	}
	c.subagent = agent != "" || h.Get("X-Parent-Session-Id") != "" || h.Get("X-Openai-Subagent") != ""
	class := h.Get("X-Claude-Code-Request-Class")
	c.sideRequest = class == "compaction" || class == "auxiliary" || h.Get("X-Deepseek-Harness-Compact") != "" ||
		strings.Contains(h.Get("X-Codex-Turn-Metadata"), `"compaction"`)
	return c
}

func withoutSessionHeaders(h http.Header) http.Header {
	h = h.Clone()
	for _, name := range append([]string{"Thread-Id", "X-Codex-Turn-Metadata", "X-Codex-Window-Id"}, sessionHeaders...) {
		h.Del(name)
	}
	return h
}

// splitWorkspace splits what follows /w/ in an escaped path. The name may be a
// directory, with its slashes escaped.
func splitWorkspace(escaped string) (workspace, path string) {
	workspace, path, _ = strings.Cut(escaped, "/")
	workspace, _ = url.PathUnescape(workspace) // net/http has checked the escapes
	path, _ = url.PathUnescape(path)
	return workspace, "/" + path
}
