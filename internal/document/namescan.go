package document

import (
	"iter"
	"strings"
)

// Bounds on the bytes of a name.
const shortestName, longestName, longestURL = 5, 64, 120

// namesIn yields what a model could not make up again: identifiers, hashes,
// ids, file names and URLs, each with the text around it. With escaped, text is JSON.
func namesIn(text string, escaped bool) iter.Seq2[string, string] {
	const reach = 60 // bytes
	return func(yield func(name, around string) bool) {
		for i := 0; i < len(text); {
			if !inName(text[i]) {
				if escaped && text[i] == '\\' {
					i++
				}
				if quotesSpace(text[min(i, len(text)):]) {
					i++
				}
				i++
				continue
			}
			name, width := nameAt(text[i:])
			around := text[max(0, i-reach):min(len(text), i+width+reach)]
			i += width
			isKey := escaped && strings.HasPrefix(text[i:], `":`) // the tool's schema has it
			if name != "" && !isKey && !yield(name, around) {
				return
			}
		}
	}
}

// quotesSpace reports whether text starts with a \n, \r or \t, as code writes it,
// that would make a name of a capitalised word.
func quotesSpace(text string) bool {
	return len(text) > 2 && text[0] == '\\' && strings.IndexByte("nrt", text[1]) >= 0 && 'A' <= text[2] && text[2] <= 'Z'
}

// nameAt reads the word that text starts with, and returns it if it is a name.
func nameAt(text string) (name string, width int) {
	if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		url := strings.TrimRight(span(text, inURL), ".,:;")
		if len(url) > longestURL || strings.ContainsAny(url, "@?") { // these may hold a credential
			return "", len(url)
		}
		return url, len(url)
	}
	word := span(text, inName)
	if rest := text[len(word):]; rest != "" && (rest[0] == '-' || rest[0] == '.') {
		whole := strings.TrimRight(span(text[:min(len(text), longestName+1)], inCompound), ".-")
		if len(whole) <= longestName && len(whole) > len(word) && isCompoundName(whole, text[len(whole):]) {
			return whole, len(whole)
		}
	}
	if len(word) < shortestName || len(word) > longestName || !isName(word) {
		return "", len(word)
	}
	return word, len(word)
}

// isCompoundName reports whether words joined by dots or dashes are a file
// name, or an id such as a UUID or a ticket's. After is the text that follows.
func isCompoundName(whole, after string) bool {
	if strings.Contains(whole, ".") {
		return looksLikeFile(whole) && !strings.HasPrefix(after, "(")
	}
	last := whole[strings.LastIndexByte(whole, '-')+1:]
	return len(last) >= 3 && strings.ContainsAny(last, digits) && strings.Trim(whole, digits+"-T") != ""
}

const digits = "0123456789"

// isName reports whether a word is no plain word or number: it has a capital or
// an underscore inside, or mixes several digits with letters.
func isName(word string) bool {
	numerals, letters := 0, 0
	for i := range len(word) {
		switch c := word[i]; {
		case '0' <= c && c <= '9':
			numerals++
		case c == '_':
			if letters > 0 && i+1 < len(word) && word[i+1] != '_' {
				return true
			}
		case 'A' <= c && c <= 'Z' && i > 0 && 'a' <= word[i-1] && word[i-1] <= 'z':
			return true
		default:
			letters++
		}
	}
	const shortestHash = 7
	return len(word) >= shortestHash && letters > 0 && numerals > 1
}

func span(text string, in func(byte) bool) string {
	n := 0
	for n < len(text) && in(text[n]) {
		n++
	}
	return text[:n]
}

func inName(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_'
}

func inCompound(c byte) bool { return inName(c) || c == '-' || c == '.' }
func inURL(c byte) bool      { return inCompound(c) || strings.IndexByte(":/?#=&%~+@", c) >= 0 }
