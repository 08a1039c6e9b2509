// Package translate carries a finished request to a server that speaks another
// dialect, and its reply back, from raw JSON to raw JSON. Chat Completions is
// the hub: each other dialect is translated only to and from it.
package translate

import (
	"net/http"

	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/messages"
	"github.com/handoff/handoff/internal/wire/ollama"
	"github.com/handoff/handoff/internal/wire/responses"
)

// A Bridge serves one request. Its errors and warnings quote no conversation text.
type Bridge interface {
	// Request translates a body, always to the same bytes. Dropped names what
	// could not be expressed. What cannot be dropped without changing the answer
	// is refused by name.
	Request(body string) (translated string, dropped []string, err error)
	// Reply changes the server's response, whether a stream, a whole reply or an
	// error, into one of the client's dialect. A stream is translated as it is read.
	Reply(resp *http.Response)
}

// The bridges to and from the hub, by the name of the dialect at their other end.
var (
	toHub = map[string]func() Bridge{
		messages.Name:  func() Bridge { return messagesBridge{} },
		responses.Name: func() Bridge { return new(responsesBridge) },
		ollama.Name:    func() Bridge { return new(fromOllama) },
	}
	fromHub = map[string]func() Bridge{
		ollama.Name: func() Bridge { return new(toOllama) },
	}
)

// Between returns a new bridge from a client's dialect to a server's, or nil if
// they are the same or there is none.
func Between(client, server string) Bridge {
	in, out := toHub[client], fromHub[server]
	switch {
	case client == server:
		return nil
	case in != nil && server == chat.Name:
		return in()
	case out != nil && client == chat.Name:
		return out()
	case client == messages.Name && out != nil:
		return chain{messagesBridge{onward: true}, out()}
	case in != nil && out != nil:
		return chain{in(), out()}
	}
	return nil
}

// A chain crosses to the hub, and on from there.
type chain struct{ in, out Bridge }

func (c chain) Request(body string) (string, []string, error) {
	body, dropped, err := c.in.Request(body)
	if err != nil {
		return "", nil, err
	}
	body, more, err := c.out.Request(body)
	return body, append(dropped, more...), err
}

func (c chain) Reply(resp *http.Response) {
	c.out.Reply(resp)
	c.in.Reply(resp)
}
