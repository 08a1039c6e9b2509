package importer

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/handoff/handoff/internal/wire"
)

// eachRecord passes each line of a log to take. A crash or a running agent
// leaves the last one torn, so that alone is forgiven.
func (t *transcript) eachRecord(text io.Reader, take func(record wire.Object) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), maxRecord)
	var n, torn int
	var fault error
	for lines.Scan() {
		n++
		line := strings.TrimSpace(lines.Text())
		if line == "" {
			continue
		}
		if fault != nil {
			return fmt.Errorf("line %d: %w", torn, fault)
		}
		if fault = wire.Check(line); fault != nil {
			torn = n
			continue
		}
		record, err := wire.SplitObject(line)
		if err != nil {
			return fmt.Errorf("line %d: not a record: %w", n, err)
		}
		if err := take(record); err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
	}
	switch err, at := lines.Err(), cmp.Or(torn, n+1); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: %w", n+1, errRecordSize)
	case err != nil && !cutShort(err):
		return fmt.Errorf("line %d: %w", at, err)
	case err != nil || fault != nil:
		t.warnf("line %d: skipped the torn end of the log", at)
	}
	return nil
}
