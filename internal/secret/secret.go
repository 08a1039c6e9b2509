// Package secret finds and masks secrets of which only salted hashes are kept.
package secret

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Mask takes the place of a secret.
const Mask = "[redacted]"

const (
	// MinLength is in characters. Anything shorter would turn up by chance.
	MinLength = 8
	// MaxInput is in bytes, and leaves room for any private key.
	MaxInput = 16 << 10
)

// ErrShort means that a text is too short to be a secret.
var ErrShort = fmt.Errorf("a secret has at least %d characters: a shorter text would be masked wherever it turns up by chance", MinLength)

// Lines returns the secrets in a text, longest first, and counts its lines that are too
// short. Each line is a secret by itself, since tools number, indent and respell lines.
func Lines(text string) (secrets []string, short int, _ error) {
	for line := range strings.Lines(text) {
		switch line = strings.TrimSpace(line); {
		case line == "":
		case utf8.RuneCountInString(line) < MinLength || strings.Contains(Mask, line):
			short++
		case !slices.Contains(secrets, line):
			secrets = append(secrets, line)
		}
	}
	if secrets == nil {
		return nil, short, ErrShort
	}
	slices.SortStableFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets, short, nil
}

// A Mark is all that is kept of a secret.
type Mark struct {
	Salt   []byte
	Length int
	// Sum is the SHA-256 of the salt and the secret. Sieve is a few bits of a salted
	// rolling hash, which spare computing that at every position of a text.
	Sum   []byte
	Sieve uint16
}

// Marks returns the marks of secrets, under one new salt.
func Marks(secrets []string) []Mark {
	salt := []byte(rand.Text())
	marks := make([]Mark, len(secrets))
	for i, s := range secrets {
		var rolled uint64
		for _, b := range []byte(s) {
			rolled = (rolled + uint64(b)) * multiplier(salt)
		}
		sum := sumOf(salt, s)
		marks[i] = Mark{Salt: salt, Length: len(s), Sum: sum[:], Sieve: sieveOf(rolled)}
	}
	return marks
}

func sumOf(salt []byte, text string) [sha256.Size]byte {
	return sha256.Sum256(append(slices.Clip(salt), text...))
}

func multiplier(salt []byte) uint64 {
	sum := sha256.Sum256(salt)
	return binary.LittleEndian.Uint64(sum[:]) | 1
}

func sieveOf(rolled uint64) uint16 { return uint16(rolled >> 48) }

// Pieces returns a set that finds what is left of secrets where a text was cut or split:
// any dozen bytes of them, and any MinLength that have a digit, and so are hardly a word.
func Pieces(secrets []string) Set {
	const dozen = 12
	var long, short, whole []string
	for _, s := range secrets {
		for i := 0; i+MinLength <= len(s); i++ {
			if i+dozen <= len(s) {
				long = append(long, s[i:i+dozen])
			}
			if piece := s[i : i+MinLength]; strings.ContainsAny(piece, digits) {
				short = append(short, piece)
			}
		}
		if len(s) < dozen {
			whole = append(whole, s)
		}
	}
	return NewSet(Marks(slices.Concat(whole, long, short)))
}
