package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// eachRecord passes each line of a log to take. A crash or a running agent
// leaves the last one torn, so that alone is forgiven.
func (t *transcript) eachRecord(text io.Reader, take func(record wire.Object) error) error {
	allowance := &limitedReader{r: text, err: errRecordSize}
	lines := bufio.NewReaderSize(allowance, 64<<10)
	var fault error // of line torn, for as long as that may be the last
	torn := 0
	for n := 1; ; n++ {
		allowance.left = maxRecord
		line, end := lines.ReadString('\n')
		if end != nil && !errors.Is(end, io.EOF) && !cutShort(end) {
			return fmt.Errorf("line %d: %w", n, end)
		}
		if line = strings.TrimSpace(line); line != "" {
			if fault != nil {
				return fmt.Errorf("line %d: %w", torn, fault)
			}
			if fault = wire.Check(line); fault != nil {
				// A line that was finished, and is not the start of any JSON, was not torn.
				if torn = n; end == nil && !cutShort(newDecoder(strings.NewReader(line)).SkipValue()) {
					return fmt.Errorf("line %d: %w", n, fault)
				}
			} else if err := takeLine(line, take); err != nil {
				return fmt.Errorf("line %d: %w", n, err)
			}
		}
		switch {
		case end == nil:
			continue
		case fault != nil:
			t.warnf("line %d: skipped the torn last line", torn)
		case cutShort(end):
			t.warnf("line %d: skipped the torn last frame", n)
		}
		return nil
	}
}

func takeLine(line string, take func(record wire.Object) error) error {
	record, err := wire.SplitObject(line)
	if err != nil {
		return fmt.Errorf("not a record: %w", err)
	}
	return take(record)
}
