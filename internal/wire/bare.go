package wire

import "slices"

// Bare returns the request for a flattened transcript of r's conversation. Of
// r's controls it has only its window, and those that guard the text or turn thinking off.
func Bare(d Dialect, r *Request) *Request {
	bare := d.Blank(r.Model)
	bare.Window = r.Window // or Ollama would load the model again
	bare.KeepPrivacy(r)
	for _, m := range r.Fields {
		if stopsThinking(m) {
			bare.Fields = bare.Fields.With(m.Name, m.Value)
		}
	}
	return bare
}

// PrivacyFields are those by which a client says who may see or keep its conversation.
var PrivacyFields = []string{
	"provider",        // OpenRouter
	"providerOptions", // Vercel's gateway
	"inference_geo",   // Anthropic
	"no-log",          // LiteLLM
	"cache_salt",      // vLLM
}

// KeepPrivacy copies the client's PrivacyFields, and its wish not to be stored.
func (r *Request) KeepPrivacy(client *Request) {
	for _, m := range client.Fields {
		if slices.Contains(PrivacyFields, m.Name) || m.Name == "store" && m.Value == "false" {
			r.Fields = r.Fields.With(m.Name, m.Value)
		}
	}
}

func stopsThinking(m Member) bool {
	switch m.Name {
	case "enable_thinking", "think", "thinking", "enabled":
		return m.Value == "false" || Members(m.Value).Text("type") == "disabled"
	case "reasoning_effort", "effort":
		return m.Value == `"none"`
	case "reasoning", "chat_template_kwargs":
		return slices.ContainsFunc(Members(m.Value), stopsThinking)
	}
	return false
}
