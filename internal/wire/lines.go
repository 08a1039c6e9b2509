package wire

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
)

// Lines reads a stream of newline-delimited JSON, a frame for each line that is
// not blank. A last line without its newline counts only if it is whole. The
// caller must bound r.
func Lines(r io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := bufio.NewReader(r)
		for more := true; more; {
			line, err := lines.ReadString('\n')
			data := strings.TrimSpace(line)
			switch more = err == nil; {
			case !more && !errors.Is(err, io.EOF):
			case len(line) > maxReply:
				err = ErrReplyTooLarge
			case data == "":
				continue
			case !more && Check(data) != nil:
				err = errors.New("the stream ended inside a line")
			case yield(Frame{Raw: data + "\n", Data: data}, nil):
				continue
			default:
				return
			}
			yield(Frame{}, err)
			return
		}
	}
}

// LineText spells a frame of newline-delimited JSON.
func LineText(data string) string { return oneLine(data) + "\n" }

// oneLine removes line breaks, which in JSON are only ever layout.
func oneLine(data string) string {
	return strings.ReplaceAll(strings.ReplaceAll(data, "\n", " "), "\r", " ")
}
