package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/handoff/handoff/internal/doctor"
)

func printJSON(w io.Writer, v any) error {
	if err := json.MarshalWrite(w, v, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// printable keeps conversation text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func newLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{
		ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey && len(groups) == 0 {
				a.Value = slog.StringValue(a.Value.Time().Format(time.RFC3339))
			}
			return a
		},
	}))
}

// printText prints conversation text exactly, unless w is a terminal.
func printText(w io.Writer, text string) error {
	if isTerminal(w) {
		text = printable(text)
	}
	_, err := io.WriteString(w, text+"\n")
	return err
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && isatty.IsTerminal(f.Fd())
}

// printResult prints a value as JSON, or its text for a terminal.
func printResult(cmd *cobra.Command, value any, text string, asJSON bool) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), value)
	}
	_, err := fmt.Fprintln(cmd.OutOrStdout(), printable(text))
	return err
}

// tableCell keeps text from starting a column or a row of its own.
func tableCell(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// printWarnings prints the problems that were found at a start.
func printWarnings(w io.Writer, problems doctor.Report) {
	for _, f := range problems {
		fmt.Fprintf(w, "handoff: warning: %s. %s\n", printable(f.Detail), f.Remedy)
	}
}
