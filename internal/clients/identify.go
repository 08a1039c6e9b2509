package clients

import "strings"

// A sign is text by which an agent is known.
type sign struct{ text, agent string }

var signs []sign

// introduction is how far into a text an agent says who it is. Further on, it may quote
// files that name others.
const introduction = 200

// Identify names the agent that the first of the texts to show one comes from: a request's system
// texts, or its User-Agent header. It returns "" if none does.
func Identify(texts ...string) string {
	for _, text := range texts {
		for _, s := range signs {
			if strings.Contains(head(text, introduction), s.text) {
				return s.agent
			}
		}
	}
	return ""
}
