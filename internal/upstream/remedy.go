package upstream

// Remedy returns one sentence on how to give the server a larger window. It
// does not contact the server, and is general until discovery has shown its kind.
func (s *Server) Remedy() string {
	switch s.knownKind() {
	case llamaCpp:
		return "Start llama-server with a larger -c, such as -c 32768, and with -np 1 if its slots divide the context."
	case llamaSwap:
		return "Give the model a larger window in its cmd in llama-swap's config, such as -c 32768 for llama-server."
	case ollama:
		return "Up to what the model was trained for, give Handoff --window 32k, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
	case lmStudio:
		return "Load the model in LM Studio with a larger context length, as with `lms load --context-length 32768`."
	case vLLM:
		return "Start vLLM with a larger --max-model-len, such as 32768."
	case sgLang:
		return "Start SGLang with a larger --context-length, such as 32768."
	case catalogue:
		return "Choose a model with a larger window."
	default:
		return "Give the model a larger window on its server: -c for llama.cpp, OLLAMA_CONTEXT_LENGTH for Ollama, --max-model-len for vLLM."
	}
}

// CacheRemedy is like [Server.Remedy], for a server that reports no cached tokens.
func (s *Server) CacheRemedy() string {
	switch s.knownKind() {
	case llamaCpp:
		return "Start llama-server without --no-cache-prompt, and with --swa-full for a sliding-window model."
	case vLLM:
		return "Start vLLM with --enable-prefix-caching and --enable-prompt-tokens-details."
	case sgLang:
		return "Start SGLang with --enable-cache-report, and without --disable-radix-cache."
	default:
		return "Some servers reuse a prompt without saying so. If every turn is as slow as the first, turn on the server's prompt cache."
	}
}
