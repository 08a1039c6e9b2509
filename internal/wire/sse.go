package wire

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
)

// A Frame is one server-sent event, a comment, or one line of JSON.
type Frame struct {
	// Raw is the frame as it came, with the line breaks that close it.
	Raw        string
	Name, Data string
}

// Frames reads an event stream. A last frame without its blank line counts
// only if its data is whole. The caller must bound r.
func Frames(r io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := bufio.NewReader(r)
		var raw strings.Builder
		var name string
		var data []string
		flush := func() bool {
			frame := Frame{raw.String() + "\n", name, strings.Join(data, "\n")}
			raw.Reset()
			name, data = "", data[:0]
			return frame.Raw == "\n" || yield(frame, nil)
		}
		for first, more := true, true; more; first = false {
			line, err := lines.ReadString('\n')
			if more = err == nil; !more && !errors.Is(err, io.EOF) {
				yield(Frame{}, err)
				return
			}
			if raw.Len()+len(line) > maxReply {
				yield(Frame{}, ErrReplyTooLarge)
				return
			}
			line = strings.TrimRight(line, "\r\n")
			if first {
				line = strings.TrimPrefix(line, "\ufeff")
			}
			if line == "" {
				if more && !flush() {
					return
				}
				continue
			}
			raw.WriteString(line)
			raw.WriteByte('\n')
			field, value, _ := strings.Cut(line, ":")
			switch value = strings.TrimPrefix(value, " "); field {
			case "event":
				name = value
			case "data":
				data = append(data, value)
			case "error": // older llama.cpp
				name, data = field, append(data, `{"error":`+value+"}")
			}
		}
		if last := strings.Join(data, "\n"); last != "" && last != "[DONE]" && Check(last) != nil {
			yield(Frame{}, errors.New("the stream ended inside an event"))
			return
		}
		flush()
	}
}

// FrameText spells a frame of JSON. The name may be empty.
func FrameText(name, data string) string {
	data = oneLine(data)
	if name == "" {
		return "data: " + data + "\n\n"
	}
	return "event: " + name + "\ndata: " + data + "\n\n"
}

// EventText spells a frame that is named after its type, as its data also says.
func EventText(kind string, event Object) string {
	return FrameText(kind, append(Object{{"type", Marshal(kind)}}, event.Without("type")...).String())
}
