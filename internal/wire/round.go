package wire

import (
	"io"
	"net/http"
	"strings"
)

// ReadRound feeds a server's successful response to an answer, and passes what
// the answer gives back to send. After an error the round holds what did arrive.
func ReadRound(resp *http.Response, answer Answer, send func(string)) (Round, error) {
	answer.Begin()
	err := feed(resp, answer, send)
	round := answer.End()
	// A server that has counted the prompt was not refusing it with an empty stream.
	if err == nil && !round.Complete && (!round.Empty() || round.Usage.Prompt > 0) {
		err = io.ErrUnexpectedEOF
	}
	return round, err
}

func feed(resp *http.Response, answer Answer, send func(string)) error {
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, MaxBody))
		if err != nil || len(body) == 0 {
			return err
		}
		out, err := answer.Whole(string(body))
		send(out)
		return err
	}
	for frame, err := range Frames(resp.Body) {
		if err != nil {
			return err
		}
		out, err := answer.Frame(frame)
		if err != nil {
			return err
		}
		send(out)
	}
	return nil
}
