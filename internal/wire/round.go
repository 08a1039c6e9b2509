package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/handoff/handoff/internal/tokens"
)

const (
	// MaxBody bounds a stream with its framing. It allows 512
	// bytes for each token of a 128k-token reply.
	MaxBody = 64 << 20
	// maxReply bounds what is copied several times over: a reply that is not
	// streamed, one frame, and the output of a stream.
	maxReply = 16 << 20
	// MaxHeld bounds the frames that an Answer holds back.
	MaxHeld = 1 << 20
)

// ErrReplyTooLarge is the error for a reply that is over a limit in bytes.
var ErrReplyTooLarge = fmt.Errorf("the server's reply is over the limit of %d MB (%d MB with a stream's framing)", maxReply>>20, MaxBody>>20)

var errPastLimit = errors.New("the reply is past its token limit")

// A Limit guards against a server that ignores the output cap.
type Limit struct {
	// Tokens is the cap that the server was given. If 0, only bytes are limited.
	Tokens int
}

func (l Limit) check(output string) error {
	const slack = 64
	switch {
	// The estimate may be twice the model's own count.
	case l.Tokens > 0 && tokens.Estimate(output) > 2*l.Tokens+slack:
		return errPastLimit
	case len(output) > maxReply:
		return ErrReplyTooLarge
	}
	return nil
}

// ReadRound feeds a server's successful response to an answer, and passes what
// the answer gives back to send. A reply that runs past limit is read no
// further, and is Complete and Capped.
//
// After an error the round holds what did arrive. Without an error, a round
// that is not Complete means that the server sent no reply at all.
func ReadRound(resp *http.Response, answer Answer, limit Limit, send func(string)) (Round, error) {
	feed, most := feedWhole, int64(maxReply)
	if frames := framing(resp.Header.Get("Content-Type")); frames != nil {
		most = MaxBody
		feed = func(r io.Reader, answer Answer, send func(string)) error {
			return limit.feedStream(frames(r), answer, send)
		}
	}
	answer.Begin()
	err := feed(http.MaxBytesReader(nil, resp.Body, most), answer, send)
	if err == nil {
		err = limit.check(answer.Output())
	}
	round := answer.End()
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		err = ErrReplyTooLarge
	case errors.Is(err, errPastLimit):
		round.Complete, round.Capped, err = true, true, nil
	case err == nil && !round.Complete && (!round.Empty() || round.Usage.Prompt > 0):
		err = io.ErrUnexpectedEOF // a server that counted the prompt had begun to reply
	}
	return round, err
}

// The media types of streams.
const (
	EventStream = "text/event-stream"
	LineStream  = "application/x-ndjson"
)

// framing returns the reader for a type of stream, or nil if the type is no stream's.
func framing(contentType string) func(io.Reader) iter.Seq2[Frame, error] {
	switch {
	case strings.HasPrefix(contentType, EventStream):
		return Frames
	case strings.HasPrefix(contentType, LineStream):
		return Lines
	}
	return nil
}

func feedWhole(r io.Reader, answer Answer, send func(string)) error {
	body, err := io.ReadAll(r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	out, err := answer.Whole(string(body))
	send(out)
	return err
}

func (l Limit) feedStream(frames iter.Seq2[Frame, error], answer Answer, send func(string)) error {
	read, nextCheck := 0, 0
	if l.Tokens == 0 {
		nextCheck = maxReply
	}
	for frame, err := range frames {
		if err != nil {
			return err
		}
		out, err := answer.Frame(frame)
		if err != nil {
			return err
		}
		send(out)
		// A check reads all the output, so checks grow rarer as the stream grows.
		if read += len(frame.Raw); read > nextCheck {
			if err := l.check(answer.Output()); err != nil {
				return err
			}
			nextCheck = read + read/16
		}
	}
	return nil
}
