package wire

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"strings"
)

// MaxBody bounds a request, a reply that is not streamed, and one frame of a stream.
const MaxBody = 64 << 20

// A Frame is one server-sent event, or a comment.
type Frame struct {
	// Raw is the frame as it came, with its closing blank line.
	Raw        string
	Name, Data string
}

// Frames reads an event stream. A last frame without its blank line counts
// only if its data is whole.
func Frames(r io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(make([]byte, 0, 4096), MaxBody)
		var raw strings.Builder
		var name string
		var data []string
		flush := func() bool {
			frame := Frame{raw.String() + "\n", name, strings.Join(data, "\n")}
			raw.Reset()
			name, data = "", data[:0]
			return frame.Raw == "\n" || yield(frame, nil)
		}
		for first := true; lines.Scan(); first = false {
			line := strings.TrimRight(lines.Text(), "\r")
			if first {
				line = strings.TrimPrefix(line, "\ufeff")
			}
			if line == "" {
				if !flush() {
					return
				}
				continue
			}
			if raw.WriteString(line + "\n"); raw.Len() > MaxBody {
				yield(Frame{}, bufio.ErrTooLong)
				return
			}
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
		last := strings.Join(data, "\n")
		switch {
		case lines.Err() != nil:
			yield(Frame{}, lines.Err())
		case last != "" && last != "[DONE]" && Check(last) != nil:
			yield(Frame{}, errors.New("the stream ended inside an event"))
		default:
			flush()
		}
	}
}

// FrameText spells a frame of JSON. The name may be empty.
func FrameText(name, data string) string {
	data = strings.ReplaceAll(strings.ReplaceAll(data, "\n", " "), "\r", " ") // in JSON these are only ever layout
	if name == "" {
		return "data: " + data + "\n\n"
	}
	return "event: " + name + "\ndata: " + data + "\n\n"
}

// EventText spells a frame that is named after its type, as its data also says.
func EventText(kind string, event Object) string {
	return FrameText(kind, append(Object{{"type", Marshal(kind)}}, event.Without("type")...).String())
}
