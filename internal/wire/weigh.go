package wire

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/handoff/handoff/internal/tokens"
)

// sealedFields hold text that a server encrypted, and will read again.
var sealedFields = []string{"signature", "encrypted_content", "encrypted_index", "encrypted_stdout"}

const (
	// sealedBytesPerToken allows for base64 and for the envelope around the text.
	sealedBytesPerToken = 8
	// leastBlob is the length from which base64 is taken for a file.
	leastBlob = 2048
)

// Sealed estimates the tokens behind a raw string of encrypted text, beyond
// those of the plain text that is shown for it.
func Sealed(raw, shown string) int {
	return max(0, len(raw)/sealedBytesPerToken-tokens.Estimate(shown))
}

// Weigh estimates the tokens of JSON that no dialect understands.
func Weigh(raw string) int {
	decoder := jsontext.NewDecoder(strings.NewReader(raw), lenient)
	for total, previous := 0, ""; ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return total
		}
		text := token.String()
		switch {
		case slices.Contains(sealedFields, previous):
			total += Sealed(text, "")
		case isBlob(text):
			total += tokens.PerImage
		default:
			total += tokens.Estimate(text)
		}
		previous = text
	}
}

func isBlob(text string) bool {
	if len(text) < leastBlob {
		return false
	}
	if head, data, ok := strings.Cut(text, ";base64,"); ok && strings.HasPrefix(head, "data:") {
		text = data
	}
	const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=-_"
	return strings.TrimLeft(text, base64) == ""
}
