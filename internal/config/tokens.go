package config

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Tokens is a token count, written as "8192" or as "8k", where k is 1024.
// A *Tokens is a pflag.Value.
type Tokens int

// Set parses s, leaving t as it was on an error.
func (t *Tokens) Set(s string) error {
	digits, kilo := strings.CutSuffix(strings.ToLower(strings.TrimSpace(s)), "k")
	n, err := strconv.ParseUint(digits, 10, 32)
	if kilo {
		n *= 1024
	}
	if errors.Is(err, strconv.ErrRange) || n > math.MaxInt32 {
		return errors.New("too many tokens")
	}
	if err != nil {
		return errors.New("want a whole number of tokens, such as 8192 or 8k")
	}
	*t = Tokens(n)
	return nil
}

func (t Tokens) String() string { return strconv.Itoa(int(t)) }

// Type names the value in a flag's usage line.
func (Tokens) Type() string { return "tokens" }
