package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// eachRecord passes each line of a log to take. An incomplete last line, as a crash or a running
// agent leaves, is skipped with a warning.
func (t *transcript) eachRecord(text io.Reader, take func(record wire.Object) error) error {
	limited := &limitedReader{r: text, err: errRecordSize}
	lines := bufio.NewReaderSize(limited, 64<<10)
	var fault error // forgiven unless another record follows
	faultLine := 0
	for n := 1; ; n++ {
		limited.left = maxRecord
		line, end := lines.ReadString('\n')
		if end != nil && !errors.Is(end, io.EOF) && !cutShort(end) {
			return fmt.Errorf("line %d: %w", n, end)
		}
		if line = strings.TrimSpace(line); line != "" {
			if fault != nil {
				return fmt.Errorf("line %d: %w", faultLine, fault)
			}
			if fault = wire.Check(line); fault != nil {
				if strings.Contains(line, "}\r{") {
					return fmt.Errorf("line %d: its records end with CR alone; save it with LF or CRLF", n)
				}
				// A whole line that is not even the start of a JSON value is damaged, not incomplete.
				if faultLine = n; end == nil && !cutShort(newDecoder(strings.NewReader(line)).SkipValue()) {
					return fmt.Errorf("line %d: %w", n, fault)
				}
			} else if err := takeObject(line, take); err != nil {
				return fmt.Errorf("line %d: %w", n, err)
			}
		}
		switch {
		case end == nil:
			continue
		case fault != nil:
			t.warnf("line %d: skipped the torn last line", faultLine)
		case cutShort(end):
			t.warnf("line %d: skipped the torn last frame", n)
		}
		return nil
	}
}

// idOf returns a member's text, to be remembered. It is a copy: the text itself would keep the whole record in memory.
func idOf(record wire.Object, name string) string { return strings.Clone(record.Text(name)) }

func takeObject(raw string, take func(record wire.Object) error) error {
	record, err := wire.SplitObject(raw)
	if err != nil {
		return fmt.Errorf("not a record: %w", err)
	}
	return take(record)
}
