package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/importer"
)

// upstreamFlags name a model server.
type upstreamFlags struct {
	url    string
	window config.Tokens
}

func (f *upstreamFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.url, "upstream", "", "the model server's `URL`, with or without /v1, or the name of an upstream in the config file")
	cmd.Flags().Var(&f.window, "window", "the context window, such as 32k; sets it on Ollama, and lowers what other servers report")
}

// A moment is a flag that takes a time, a local date, or a period before now.
type moment struct{ time.Time }

func (m *moment) Type() string { return "period" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return fmt.Sprint(m.Time)
}

func (m *moment) Set(text string) (err error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if m.Time, err = time.ParseInLocation(layout, strings.TrimSpace(text), time.Local); err == nil {
			return nil
		}
	}
	age, err := config.ParseAge(text)
	if err != nil {
		return errors.New("want a period such as 90m, 12h or 7d, or a date such as 2026-03-01")
	}
	m.Time = time.Now().Add(-age)
	return nil
}

func parseSeq(text string) (conversation.Seq, error) {
	n, err := strconv.ParseUint(text, 10, 53)
	if err != nil {
		return 0, fmt.Errorf("SEQ must be an event's number, as `handoff search` shows it, not %q", text)
	}
	return conversation.Seq(n), nil
}

// readText reads what a person saved or piped, in the encoding of its byte order mark if it has one.
func readText(r io.Reader, limit int) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if len(text) > limit {
		return "", fmt.Errorf("the text is longer than %d bytes", limit)
	}
	return string(text), err
}

func readConversation(path string, stderr io.Writer) (*importer.Conversation, error) {
	file, err := importer.Read(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range file.Warnings {
		fmt.Fprintln(stderr, "warning:", printable(warning))
	}
	if len(file.Events) == 0 {
		return nil, fmt.Errorf("%s holds no messages", path)
	}
	return file, nil
}
