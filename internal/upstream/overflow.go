package upstream

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

// An Overflow is what a server told when it refused a request as too long.
type Overflow struct {
	Window    int  // 0 if not told
	Prompt    int  // an exact count, never a bound or an estimate; 0 if not told
	CountsCap bool // the output cap was counted too, or was itself too large
}

// Correct returns the meter after the refusal of a prompt with that estimate and
// output cap. If the window has turned out to be another than was believed,
// that explains the refusal, and only an exact count moves the meter.
func (o Overflow) Correct(m tokens.Meter, estimate, outputCap, believed, window int) tokens.Meter {
	switch {
	case o.Prompt > 0:
		return tokens.Meter{Estimated: estimate, Reported: o.Prompt}
	case window != believed:
		return m
	case o.CountsCap:
		return m.Refused(estimate, window-outputCap)
	}
	return m.Refused(estimate, window)
}

// Each pattern matches lower-case error text and captures at most one number.
var (
	// A window's wording also marks the error as an overflow.
	windowWording = anyOf(
		`exceeds the available context size \((\d+) tokens\)`,              // llama.cpp
		`maximum context length (?:is|of) (\d+) tokens`,                    // vLLM, SGLang, DeepSeek, OpenAI, OpenRouter
		`model's maximum context length \((\d+)`,                           // vLLM, Ollama on MLX
		`model's context length is only (\d+) tokens`,                      // vLLM
		`exceeds the max_model_len (\d+)`,                                  // vLLM
		`cannot be greater than max_model_len=(?:max_total_tokens=)?(\d+)`, // vLLM
		`longer than the maximum model length of (\d+)`,                    // vLLM
		`longer than the model's context length \((\d+) tokens\)`,          // SGLang
		`exceeds the maximum allowed length \((\d+) tokens\)`,              // SGLang
		// SGLang. OpenAI says the same of its output limit, but goes on after a comma.
		`supports at most (\d+) completion tokens\.`,
		`loaded with (?:a )?context length of only (\d+)`,                                // LM Studio
		`n_keep\W+\d+\W*>= n_ctx\W+(\d+)`,                                                // LM Studio
		`input tokens exceed the configured limit of (\d+)`,                              // OpenAI
		`prompt is too long: \d+ tokens > (\d+)`,                                         // Anthropic
		`exceed context limit: \d+ \+ \d+ > (\d+)`,                                       // Anthropic
		`input token count.{0,16} exceeds the maximum number of tokens allowed \(?(\d+)`, // Gemini
		`maximum prompt length is (\d+)`,                                                 // xAI
		`too large for model with (\d+) maximum context length`,                          // Mistral
		`exceeded model token limit:? (\d+)`,                                             // Kimi
		`range of input length should be \[1, ?(\d+)\]`,                                  // DashScope
		`prompt token count of \d+ exceeds the limit of (\d+)`,                           // Copilot
		`maximum allowed input length of ([\d,]+) tokens`,                                // OpenRouter
	)
	numberlessWording = anyOf(
		`exceed_context_size_error`, `exceeds the available context size`, // llama.cpp
		`(?:longer than|exceeds) the context length`,            // Ollama
		`initial prompt is greater than the context length`,     // LM Studio
		`context_length_exceeded`, `exceeds the context window`, // OpenAI, OpenRouter
		`prompt is too long`, `request_too_large`, // Anthropic
		`prompt too long`,                                 // Ollama
		`context window exceeds limit`,                    // MiniMax
		`input is too long`, `contextwindowexceedederror`, // Bedrock, LiteLLM
	)
	// vLLM's "at least N input tokens" and "you passed N" are only the window less
	// the cap, plus one. OpenRouter's "about N" is a guess. None of them is here.
	promptWording = anyOf(
		`(?:request|input|input length) \((\d+)(?: tokens)?\)`,
		`prompt \(?length (\d+)`,
		`(?:request has|prompt contains) (\d+) input tokens`,
		`(\d+) (?:tokens )?(?:in the messages, \d+ in the completion|in the messages,? please|from the input messages)`,
		`messages resulted in (\d+) tokens`,
		`prompt is too long: (\d+) tokens`,
		`exceed context limit: (\d+) \+`,
		`(?:input|prompt) token count (?:\(|of )(\d+)`,
		`(?:request|prompt) contains (\d+) tokens`,
	)
	capWording = anyOf(
		`[1-9]\d* (?:output tokens|in the completion|tokens for the completion|in the output)`,
		`tokens'? is too large`, `cannot be greater than max_model_len`, `exceed context limit`,
	)
	rateLimitWording = anyOf(`rate[ _-]?limit`, `tokens per (?:min|hour|day)`, `\btp[md]\b`, `throttl`, `too many requests`)
)

// The general rule, for a wording that is not known.
var (
	aboutTokens  = anyOf(`\btokens\b`, `token (?:count|limit|length)`, `context[ _](?:length|window|size)`)
	aboutLimit   = anyOf(`exceed`, `too (?:long|large|many)`, `(?:more|longer|larger|greater) than`, `\blimit\b`, `\bmaximum\b`)
	aboutAccount = anyOf(`quota`, `credit`, `billing`, `balance`, `budget`, `usage limit`)
	// A window does not depend on time.
	aboutTime = anyOf(
		`(?:\b|_)(?:sec(?:ond)?|minute|hour|day|week|month)s?\b`, `/min\b`, `hourly|daily|weekly|monthly`,
		`(?:try again|retry) (?:in|after|later)\b`, `please wait`, `\bresets\b`,
	)
	aboutSetting = anyOf(`maximum value`)
	aboutOutput  = anyOf(`max_\w*tokens`, `(?:output|completion|max|new) ?tokens?`)
	aboutInput   = anyOf(`prompt`, `context`, `\binputs?\W+(?:token|length)`)
)

func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(strings.Join(patterns, "|"))
}

// ParseOverflow reads an error body, or the data of a stream's frame, and
// reports whether it refuses the request as too long.
func ParseOverflow(body []byte) (Overflow, bool) {
	e := readError(body)
	text := e.text()
	if text == "" || rateLimitWording.MatchString(text) ||
		!windowWording.MatchString(text) && !numberlessWording.MatchString(text) {
		return Overflow{}, false
	}
	o := Overflow{
		Window:    number(windowWording, text),
		Prompt:    number(promptWording, text),
		CountsCap: capWording.MatchString(text),
	}
	if e.Context > 0 && e.PromptTokens > 0 {
		o.Window, o.Prompt = e.Context, e.PromptTokens
	}
	return o, true
}

// ParseRefusal is like [ParseOverflow], but also knows the HTTP status. So it
// can take any complaint about tokens and a limit for an overflow, unless that
// concerns the account, a span of time or only the output.
func ParseRefusal(status int, body []byte) (Overflow, bool) {
	if status == http.StatusTooManyRequests {
		return Overflow{}, false
	}
	if o, ok := ParseOverflow(body); ok || !blamesRequest(status) || Contention(body) {
		return o, ok
	}
	text := readError(body).text()
	switch {
	case !aboutTokens.MatchString(text), !aboutLimit.MatchString(text):
		return Overflow{}, false
	case rateLimitWording.MatchString(text), aboutAccount.MatchString(text), aboutTime.MatchString(text):
		return Overflow{}, false
	case aboutOutput.MatchString(text):
		both := aboutInput.MatchString(text) && !aboutSetting.MatchString(text)
		return Overflow{CountsCap: both}, both
	}
	return Overflow{}, true
}

// blamesRequest reports whether a status is a 4xx that is not about the account.
func blamesRequest(status int) bool {
	return status/100 == 4 && status != http.StatusUnauthorized && status != http.StatusPaymentRequired
}

// Contention reports whether an error says that concurrent requests filled a
// shared cache. The request may well fit: retry it, and learn nothing.
func Contention(body []byte) bool {
	return strings.Contains(readError(body).text(), "context size has been exceeded")
}

// number returns the number that re captures, or 0.
func number(re *regexp.Regexp, text string) int {
	if groups := re.FindStringSubmatch(text); groups != nil {
		digits := strings.ReplaceAll(strings.Join(groups[1:], ""), ",", "")
		if n, err := strconv.ParseInt(digits, 10, 32); err == nil {
			return int(n)
		}
	}
	return 0
}

// A serverError has the fields in which servers describe an error.
type serverError struct {
	Message      string `json:"message"`
	Type         string `json:"type"`
	ErrorType    string `json:"error_type"` // OpenRouter's own, beside the dialect's
	Code         any    `json:"code"`
	Context      int    `json:"n_ctx"`
	PromptTokens int    `json:"n_prompt_tokens"`
	Metadata     struct {
		ErrorType string `json:"error_type"`
		Raw       string `json:"raw"` // the error of the provider behind OpenRouter
	} `json:"metadata"`
}

// readError finds the error in a body. It looks nowhere else, since a reply
// may well talk about overflows.
func readError(body []byte) serverError {
	body = bytes.TrimSpace(body)
	if !bytes.HasPrefix(body, []byte("{")) && !bytes.HasPrefix(body, []byte("[")) {
		return serverError{Message: string(body)}
	}
	if list := []json.RawMessage(nil); json.Unmarshal(body, &list) == nil && len(list) > 0 {
		body = list[0] // Gemini wraps its error in an array
	}
	var envelope struct {
		serverError                 // SGLang's is flat, as is a Responses error event
		Error       json.RawMessage `json:"error"`
		Detail      string          `json:"detail"` // FastAPI's
		Response    struct {
			Error     json.RawMessage `json:"error"`
			ErrorType string          `json:"error_type"`
		} `json:"response"`
	}
	// Decoding goes on past a field of another type, which is all we ask.
	_ = json.Unmarshal(body, &envelope)
	for _, raw := range []json.RawMessage{envelope.Error, envelope.Response.Error} {
		e := serverError{ErrorType: cmp.Or(envelope.ErrorType, envelope.Response.ErrorType)}
		switch {
		case bytes.HasPrefix(raw, []byte(`"`)):
			_ = json.Unmarshal(raw, &e.Message)
			return e
		case bytes.HasPrefix(raw, []byte("{")):
			_ = json.Unmarshal(raw, &e)
			return e
		}
	}
	envelope.Message = cmp.Or(envelope.Message, envelope.Detail)
	return envelope.serverError
}

// text returns the error's wording in lower case.
func (e serverError) text() string {
	const maxWording = 2 << 10
	code, _ := e.Code.(string)
	text := strings.TrimSpace(strings.Join([]string{e.Type, code, e.ErrorType, e.Metadata.ErrorType, e.Message, e.Metadata.Raw}, " "))
	text, _, _ = strings.Cut(text, "'input':") // a validation error goes on to quote the request
	text = strings.ToLower(text[:min(len(text), maxWording)])
	return strings.ReplaceAll(text, `\u003e`, ">") // from an error quoted as JSON
}
