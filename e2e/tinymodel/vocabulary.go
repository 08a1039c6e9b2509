package tinymodel

import (
	"fmt"
	"unicode/utf8"
)

// Token kinds, as llama.cpp numbers them.
const (
	kindNormal  = 1
	kindUnknown = 2
	kindControl = 3
	kindByte    = 6
)

// Ids of the special tokens.
const (
	tokenUnknown = iota
	tokenBegin
	tokenTurnStart
	tokenTurnEnd
)

// A vocabulary is a SentencePiece token list in GGUF's parallel arrays.
type vocabulary struct {
	pieces []string
	scores []float32
	kinds  []int32
}

// newVocabulary holds every byte, and every run of up to three lower-case
// letters with and without a leading space. That needs no training text, and
// a token still covers about 2.5 bytes of English.
func newVocabulary() *vocabulary {
	const space = "▁"
	v := new(vocabulary)
	v.add("<unk>", kindUnknown)
	v.add("<s>", kindControl)
	v.add("<|im_start|>", kindControl)
	v.add("<|im_end|>", kindControl)
	for b := range 256 {
		v.add(fmt.Sprintf("<0x%02X>", b), kindByte)
	}
	v.add(space, kindNormal)
	v.addRuns("", 3)
	v.addRuns(space, 3)
	return v
}

func (v *vocabulary) addRuns(prefix string, letters int) {
	if letters == 0 {
		return
	}
	for letter := 'a'; letter <= 'z'; letter++ {
		piece := prefix + string(letter)
		v.add(piece, kindNormal)
		v.addRuns(piece, letters-1)
	}
}

// add scores a piece by its length, so that the longest match wins.
func (v *vocabulary) add(piece string, kind int32) {
	v.pieces = append(v.pieces, piece)
	v.scores = append(v.scores, float32(utf8.RuneCountInString(piece)))
	v.kinds = append(v.kinds, kind)
}
