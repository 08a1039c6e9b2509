package upstream

import (
	"fmt"
	"testing"
)

// envelopes returns a message in each shape that servers give their errors.
func envelopes(message string) []string {
	bodies := []string{message}
	for _, shape := range []string{
		`{"error":{"message":%q,"type":"BadRequestError","code":400}}`,
		`{"error":%q}`,
		`{"detail":%q}`,
		`{"object":"error","message":%q,"param":null,"code":400}`,
		`{"type":"error","error":{"type":"invalid_request_error","message":%q}}`,
		`{"type":"response.failed","response":{"error":{"message":%q}}}`,
		`{"error":{"message":"Provider returned error","metadata":{"raw":%q}},"choices":[]}`,
	} {
		bodies = append(bodies, fmt.Sprintf(shape, message))
	}
	return bodies
}

func TestOverflowWording(t *testing.T) {
	const limit = "This model's maximum context length is 8192 tokens. "
	for _, tt := range []struct {
		message string
		want    Overflow
	}{
		// llama.cpp
		{"request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", Overflow{8192, 9000, false}},
		{"the request exceeds the available context size, try increasing it", Overflow{}},
		// Ollama
		{"the prompt is longer than the context length currently available to the model; shorten it", Overflow{}},
		{"input length (9000 tokens) exceeds the model's maximum context length (8192 tokens)", Overflow{8192, 9000, false}},
		// vLLM, whose lower bounds are not counts
		{limit + "However, you requested 1024 output tokens and your prompt contains at least 7169 input tokens, for a total of at least 8193 tokens.", Overflow{8192, 0, true}},
		{limit + "However, you requested 0 output tokens and your prompt contains at least 8193 input tokens", Overflow{8192, 0, false}},
		{limit + "However, your prompt contains 900000 characters (more than 800000 characters, which is the upper bound for 8192 input tokens).", Overflow{8192, 0, false}},
		{limit + "However, your request has 9000 input tokens.", Overflow{8192, 9000, false}},
		{"'max_tokens' or 'max_completion_tokens' is too large: 4000. This model's maximum context length is 8192 tokens and your request has 5000 input tokens (4000 > 8192 - 5000).", Overflow{8192, 5000, true}},
		{"max_tokens=32000 cannot be greater than max_model_len=8192. Please request fewer output tokens.", Overflow{8192, 0, true}},
		{"max_tokens=32000 cannot be greater than max_model_len=max_total_tokens=8192.", Overflow{8192, 0, true}},
		{"You passed 7169 input tokens and requested 1024 output tokens. However, the model's context length is only 8192 tokens, resulting in a maximum input length of 7168 tokens.", Overflow{8192, 0, true}},
		{"Input length (9000) exceeds model's maximum context length (8192).", Overflow{8192, 9000, false}},
		{"The engine prompt length 9000 exceeds the max_model_len 8192. Please reduce prompt.", Overflow{8192, 9000, false}},
		{"The decoder prompt (length 9000) is longer than the maximum model length of 8192.", Overflow{8192, 9000, false}},
		// vLLM and DeepSeek
		{limit + "However, you requested 9000 tokens (8000 in the messages, 1000 in the completion).", Overflow{8192, 8000, true}},
		// SGLang
		{"The input (9000 tokens) is longer than the model's context length (8192 tokens).", Overflow{8192, 9000, false}},
		{"Requested token count exceeds the model's maximum context length of 8192 tokens. You requested a total of 9000 tokens: 8000 tokens from the input messages and 1000 tokens for the completion.", Overflow{8192, 8000, true}},
		{"Requested token count exceeds the model's maximum context length. This model's maximum context length is 8186 tokens on this server. You requested a total of 9000 tokens: 8000 tokens from the input messages and 1000 tokens for the completion.", Overflow{8186, 8000, true}},
		{"Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", Overflow{8186, 9000, false}},
		{"max_completion_tokens is too large: 32000.This model supports at most 8192 completion tokens.", Overflow{8192, 0, true}},
		// LM Studio, which counts only the part that it would keep
		{"Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with context length of only 8192 tokens, which is not enough.", Overflow{Window: 8192}},
		{"The number of tokens to keep from the initial prompt is greater than the context length.", Overflow{}},
		{"The number of tokens to keep from the initial prompt is greater than the context length (n_keep: 9000 >= n_ctx: 8192).", Overflow{Window: 8192}},
		{"Cannot truncate prompt with n_keep (9000) >= n_ctx (8192)", Overflow{Window: 8192}},
		// LM Studio, quoting llama.cpp
		{`Engine protocol predict request returned 400: {"error":{"code":400,"message":"request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it"}}`, Overflow{8192, 9000, false}},
		// OpenAI
		{limit + "However, your messages resulted in 9000 tokens.", Overflow{8192, 9000, false}},
		{"Input tokens exceed the configured limit of 8192 tokens. Your messages resulted in 9000 tokens.", Overflow{8192, 9000, false}},
		{"Your input exceeds the context window of this model. Please adjust your input and try again.", Overflow{}},
		// Anthropic
		{"prompt is too long: 9000 tokens > 8192 maximum", Overflow{8192, 9000, false}},
		{"input length and `max_tokens` exceed context limit: 8000 + 1000 > 8192, decrease input length", Overflow{8192, 8000, true}},
		// OpenRouter
		{"This endpoint's maximum context length is 8192 tokens. However, you requested about 9000 tokens (8000 of text input, 1000 in the output).", Overflow{8192, 0, true}},

		{"maximum context length is 99999999999999999999 tokens", Overflow{}},
	} {
		for _, body := range envelopes(tt.message) {
			if got, ok := ParseOverflow([]byte(body)); !ok || got != tt.want || Contention([]byte(body)) {
				t.Errorf("%s\ngot %+v, %t; want %+v", body, got, ok, tt.want)
			}
		}
	}
}

func TestOverflowFields(t *testing.T) {
	for body, want := range map[string]Overflow{
		`{"error":{"message":"reworded","type":"exceed_context_size_error","n_prompt_tokens":9000,"n_ctx":8192}}`: {8192, 9000, false},
		`{"error":{"message":"prompt is too long: 9000 tokens \u003e 8192 maximum"}}`:                             {8192, 9000, false},

		`{"error":{"message":"reworded","code":"context_length_exceeded"}}`:          {},
		`{"type":"error","code":"context_length_exceeded","message":"reworded"}`:     {},
		`{"error":{"code":400,"metadata":{"error_type":"context_length_exceeded"}}}`: {},
		`{"type":"error","error":{"type":"request_too_large"}}`:                      {},

		// OpenRouter's Messages and Responses APIs
		`{"type":"error","error":{"type":"invalid_request_error","error_type":"context_length_exceeded"}}`: {},
		`{"status":"failed","error":{"code":"invalid_prompt"},"error_type":"context_length_exceeded"}`:     {},
		`{"response":{"error":{"code":"invalid_prompt"},"error_type":"context_length_exceeded"}}`:          {},
	} {
		if got, ok := ParseOverflow([]byte(body)); !ok || got != want {
			t.Errorf("%s\ngot %+v, %t; want %+v", body, got, ok, want)
		}
	}
}

func TestNotOverflow(t *testing.T) {
	const quoted = "maximum context length is 10 tokens. Context size has been exceeded."
	bodies := []string{
		"", "{", "null", "[DONE]", `{"error":null}`, `{"error":7}`,
		`{"choices":[{"delta":{"content":"` + quoted + `"}}]}`,
		`{"choices":[{"delta":{"content":"` + quoted,
		`{"type":"content_block_delta","delta":{"text":"` + quoted + `"}}`,
		`{"message":{"content":"` + quoted + `"}}`,
		`{"error":{"message":"prompt is too long for your tier","code":"rate_limit_exceeded"}}`,
	}
	for _, message := range []string{
		"Request too large for m on tokens per min (TPM): Limit 30000, Requested 40000.",
		"max_tokens is too large: 32000. This model supports at most 16384 completion tokens, whereas you provided 32000.",
		"1 validation error: {'type': 'missing', 'input': {'content': '" + quoted + "'}}",
		"System message must be at the beginning.",
	} {
		bodies = append(bodies, envelopes(message)...)
	}
	for _, body := range bodies {
		if got, ok := ParseOverflow([]byte(body)); ok || Contention([]byte(body)) {
			t.Errorf("%s\ntaken for an overflow (%+v) or for contention", body, got)
		}
	}
}

func TestContentionIsNotOverflow(t *testing.T) {
	for _, body := range envelopes("Context size has been exceeded.") {
		if _, ok := ParseOverflow([]byte(body)); ok || !Contention([]byte(body)) {
			t.Errorf("%s: overflow %t, contention %t", body, ok, Contention([]byte(body)))
		}
	}
}

func TestOverflowOfHostedServices(t *testing.T) {
	for message, want := range map[string]Overflow{
		"The input token count (9000) exceeds the maximum number of tokens allowed (8192).":                    {8192, 9000, false},
		"The input token count exceeds the maximum number of tokens allowed 8192.":                             {8192, 0, false},
		"This model's maximum prompt length is 8192 but the request contains 9000 tokens.":                     {8192, 9000, false},
		"Prompt contains 9000 tokens and 0 draft tokens, too large for model with 8192 maximum context length": {8192, 9000, false},
		"Your request exceeded model token limit: 8192 (requested: 9000)":                                      {8192, 0, false},
		"InvalidParameter: Range of input length should be [1, 8192]":                                          {8192, 0, false},
		"prompt token count of 9000 exceeds the limit of 8192":                                                 {8192, 9000, false},
		"Input length 9000 exceeds the maximum allowed input length of 8,192 tokens.":                          {8192, 0, false},
		"invalid params, context window exceeds limit (2013)":                                                  {},
		"litellm.BadRequestError: BedrockException - Input is too long for requested model.":                   {},
		"prompt too long; exceeded max context length by 808 tokens":                                           {},
	} {
		for _, body := range append(envelopes(message), fmt.Sprintf(`[{"error":{"code":400,"message":%q}}]`, message)) {
			if got, ok := ParseOverflow([]byte(body)); !ok || got != want {
				t.Errorf("%s\ngot %+v, %t; want %+v", body, got, ok, want)
			}
		}
	}
}

func TestOverflowInUnknownWords(t *testing.T) {
	const unknown = "Your 9000 tokens are more than this deployment takes."
	for _, tt := range []struct {
		status  int
		message string
		want    bool
	}{
		{400, unknown, true},
		{413, "Token limit exceeded", true},
		{422, "`inputs` tokens + `max_new_tokens` exceed 8192", true},
		{500, unknown, false},
		{200, unknown, false},
		{429, "prompt is too long", false},
		{402, "Prompt tokens limit exceeded: 9000 > 8192", false},
		{400, "Too many tokens, please wait before trying again.", false},
		{403, "You have exceeded your quota of tokens.", false},
		{413, "Request too large on tokens per minute (TPM): Limit 6000", false},
		{400, "max_tokens: 99999 > 64000, which is the maximum allowed number of output tokens", false},
		{400, "max_tokens is too large: 32000. This model supports at most 16384 completion tokens, whereas you provided 32000.", false},
		{403, "Daily token limit exceeded", false},
		{403, "You have used more than 5000000 tokens this month.", false},
		{400, "Limit of 6000 input tokens/minute exceeded", false},
		{413, "Exceeded the limit of 100 tokens per second", false},
		{403, "Token limit reached. It resets at 14:00.", false},
		{400, "Too many tokens. Retry after 20 seconds.", false},
		{403, "Usage limit exceeded: 9000 tokens", false},
		{400, "`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model", false},
		{400, "max_tokens plus your 9000 tokens exceed the context size", true},
		{400, "Unexpected token at 7: maximum depth exceeded", false},
		{400, "Context size has been exceeded.", false},
	} {
		for _, body := range envelopes(tt.message) {
			if got, ok := ParseRefusal(tt.status, []byte(body)); ok != tt.want || got.Window != 0 {
				t.Errorf("%d %s: got %+v, %t", tt.status, body, got, ok)
			}
		}
	}
}
