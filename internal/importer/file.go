package importer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const (
	// maxRecord bounds one line of a log, or one message of a body.
	maxRecord = wire.MaxBody
	// keptBytes of events are held in memory, which spares most files a second reading.
	keptBytes = 8 << 20
	// A compressed file may expand to baseExpansion plus expansionRatio times its size.
	baseExpansion, expansionRatio = 256 << 20, 100
)

var (
	errRecordSize = fmt.Errorf("a record is larger than %d MB", maxRecord>>20)
	errExpansion  = fmt.Errorf("it expands to more than %d times its size; decompress it first if you trust it", expansionRatio)
)

// A file can be read several times. Each reading ends where the file ended
// when it was opened, even if an agent is still writing to it.
type file struct {
	path   string
	handle *os.File
	info   fs.FileInfo
	format *format
}

func open(path string) (*file, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	f := &file{path: path, info: info}
	if f.handle, err = os.Open(path); err != nil {
		return nil, err
	}
	if f.format, err = f.recognise(); err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *file) close() { _ = f.handle.Close() } // it was only read

// read passes the file's events to emit, and returns the rest of what the file holds.
func (f *file) read(ctx context.Context, emit func(*conversation.Event) error) (*transcript, error) {
	dialect, err := dialects.Named(f.format.dialect)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	t := &transcript{file: f, dialect: dialect, clock: f.info.ModTime(), fields: dialect.Blank("").Fields}
	// An error from emit or ctx is reported without a line number.
	var stopped error
	t.emit = func(e *conversation.Event) error {
		if stopped = ctx.Err(); stopped == nil {
			stopped = emit(e)
		}
		return stopped
	}
	err = f.withText(func(text io.Reader) error { return f.format.read(t, text) })
	if err == nil {
		err = t.finish()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, cmp.Or(stopped, err))
	}
	return t, nil
}

// validate reads the whole file, so that a fault is found before anything is stored. replay then
// emits its events: from memory if they are few, and otherwise by reading it again.
func (f *file) validate(ctx context.Context) (t *transcript, replay func(func(*conversation.Event) error) error, err error) {
	var kept []*conversation.Event
	size := 0
	t, err = f.read(ctx, func(e *conversation.Event) error {
		kept = append(kept, e)
		if size += len(e.Raw) + eventBytes; size > keptBytes {
			kept = nil
		}
		return nil
	})
	return t, func(emit func(*conversation.Event) error) error {
		if size > keptBytes {
			_, err := f.read(ctx, emit)
			return err
		}
		for _, e := range kept {
			if err := emit(e); err != nil {
				return fmt.Errorf("%s: %w", f.path, err)
			}
		}
		return nil
	}, err
}

// withText runs use on the file's text, from the start.
func (f *file) withText(use func(io.Reader) error) error {
	var magic [4]byte
	_, _ = f.handle.ReadAt(magic[:], 0) // a short file is not compressed, and other faults recur
	var r io.Reader = io.NewSectionReader(f.handle, 0, f.info.Size())
	switch {
	case bytes.HasPrefix(magic[:], []byte("\x1f\x8b")):
		z, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		r = z
	case string(magic[:]) == "\x28\xb5\x2f\xfd":
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxRecord))
		if err != nil {
			return err
		}
		defer z.Close()
		r = z
	}
	r = &limitedReader{r, baseExpansion + expansionRatio*f.info.Size(), errExpansion}
	return use(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

// beside returns the text of a small file at a path from f's folder, or "" if there is none.
func (f *file) beside(name string) string {
	const mostBytes = 8 << 20
	path := filepath.Join(filepath.Dir(f.path), name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > mostBytes {
		return ""
	}
	text, _ := os.ReadFile(path) // it only adds to what f says
	return strings.TrimSpace(string(text))
}

// lineAt returns the number of the line that holds an offset of the text.
func (f *file) lineAt(offset int64) int {
	newlines := newlineCounter(0)
	_ = f.withText(func(text io.Reader) error { // the caller has a better error to report
		_, err := io.CopyN(&newlines, text, offset)
		return err
	})
	return int(newlines) + 1
}

type newlineCounter int

func (n *newlineCounter) Write(p []byte) (int, error) {
	*n += newlineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// A limitedReader returns err after left bytes, where an io.LimitedReader would return io.EOF.
type limitedReader struct {
	r    io.Reader
	left int64
	err  error
}

func (l *limitedReader) Read(p []byte) (int, error) {
	if l.left <= 0 {
		return 0, l.err
	}
	n, err := l.r.Read(p[:min(int64(len(p)), l.left)])
	l.left -= int64(n)
	return n, err
}

// cutShort reports whether reading failed only because the file ended early.
func cutShort(err error) bool { return errors.Is(err, io.ErrUnexpectedEOF) }
