package config

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff/handoff/internal/compact"
)

// Errors of [Live.Save].
var (
	ErrConflict = errors.New("the config file has changed since it was read")
	ErrLayout   = errors.New("the config file's compaction section is laid out in a way that Handoff cannot edit; change it by hand")
)

// A Budget is the `compaction:` keys that can be saved.
type Budget struct {
	MaxTokens, RetainTokens int
	ThresholdRatio          float64
	FitToWindow             bool
}

// BudgetOf returns those keys of p.
func BudgetOf(p compact.Policy) Budget {
	return Budget{p.MaxTokens, p.RetainTokens, p.ThresholdRatio, p.FitToWindow}
}

// Preview returns the settings that saving b would put in force, model policies included.
func (l *Live) Preview(b Budget) (*Config, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refresh()
	_, c, err := l.edit(b)
	return c, err
}

// Save writes b to the file, if that still has the version that the caller saw.
// Comments and layout stay as they are, and retainRatio gives way to retainTokens.
func (l *Live) Save(version string, b Budget) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refresh(); version != l.state.Version {
		if base := l.state.Config.Compaction.Base; l.state.Fault == nil && base.RetainRatio == 0 && BudgetOf(base) == b {
			return nil // the file says so already, as after a double click
		}
		return ErrConflict
	}
	data, _, err := l.edit(b)
	if err != nil {
		return err
	}
	return replaceFile(l.path, data)
}

func (l *Live) edit(b Budget) ([]byte, *Config, error) {
	if l.state.Fault != nil {
		return nil, nil, l.state.Fault
	}
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), l.data)
	if err != nil {
		return nil, nil, err
	}
	text, old := yamlText(strings.ReplaceAll(string(decoded), "\r\n", "\n")), l.state.Config.Compaction.Base
	text = text.renamed("retainRatio", "retainTokens")
	for _, key := range []struct {
		name, value string
		same        bool // so "8k" need not become 8192
	}{
		{"fitToWindow", strconv.FormatBool(b.FitToWindow), b.FitToWindow == old.FitToWindow},
		{"thresholdRatio", strconv.FormatFloat(b.ThresholdRatio, 'f', -1, 64), b.ThresholdRatio == old.ThresholdRatio},
		{"retainTokens", strconv.Itoa(b.RetainTokens), b.RetainTokens == old.RetainTokens},
		{"maxTokens", strconv.Itoa(b.MaxTokens), b.MaxTokens == old.MaxTokens},
	} {
		if _, written := l.state.Config.lines["compaction."+key.name]; !written || !key.same {
			text = text.with(key.name, key.value)
		}
	}
	data := []byte(text)
	if bytes.Contains(decoded, []byte("\r\n")) {
		data = bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n"))
	}
	if !bytes.Equal(decoded, l.data) {
		data = append([]byte("\ufeff"), data...)
	}

	// Only text that reads back as it was meant may replace the user's.
	next, err := l.parse(data)
	if e, ok := errors.AsType[*Error](err); ok && strings.HasPrefix(e.Key, "compaction.modelPolicies") {
		return nil, nil, err // such as a model's retainRatio, which must stay below the threshold
	}
	if err != nil || BudgetOf(next.Config.Compaction.Base) != b || next.Config.Compaction.Base.RetainRatio > 0 {
		return nil, nil, ErrLayout
	}
	return data, next.Config, nil
}

// replaceFile writes atomically. It keeps the file's mode, and a link to it.
func replaceFile(path string, data []byte) error {
	mode := fs.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		if mode = info.Mode().Perm(); mode&0o200 == 0 { // a rename would replace a read-only file
			return &fs.PathError{Op: "write", Path: path, Err: fs.ErrPermission}
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err := errors.Join(err, f.Chmod(mode), f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
