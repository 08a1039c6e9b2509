// Trial measures how well a real model writes handoffs:
//
//	go run ./internal/testkit/trial -upstream http://127.0.0.1:8080 -out /tmp/trial FOLDER_OR_FILE...
//
// It replays saved Chat Completions requests (.json or .json.gz) through the
// gateway, at the window that the server reports. The server reads every turn,
// so its cache and its counts are real, but the replies are the recorded ones.
// Only the summaries are the model's own.
//
// Figures are printed as they come. The -out folder gets them as report.json,
// with every summary request, every reply and every handoff.
//
// With -policy, it compares what the model can do under each policy instead:
//
//	trial -upstream URL -out FOLDER -policy oldest -policy ./handoff FOLDER_OR_FILE...
//
// The server then reads only the summary requests and the probes: next steps,
// and questions about earlier lines. The folder gets outcomes.json.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
)

// A trial is one run of the command.
type trial struct {
	upstream *url.URL
	model    string
	think    bool
	out      folder
	// handoffs ends the trial, and each ends a conversation.
	handoffs, each int
	report         *report
	comparison
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "trial:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout io.Writer) error {
	t := trial{report: &report{progress: stdout}}
	flags := flag.NewFlagSet("trial", flag.ExitOnError)
	flags.Func("upstream", "the model server's `URL`, with or without /v1", func(s string) (err error) {
		t.upstream, err = url.Parse(strings.TrimSuffix(strings.TrimSuffix(s, "/"), "/v1"))
		return err
	})
	flags.StringVar(&t.model, "model", "default", "the model's `name`, for a server that has several")
	flags.BoolVar(&t.think, "think", false, "ask for thinking, which the recorded replies do not show")
	flags.StringVar((*string)(&t.out), "out", "", "a new `folder` for the replies, the handoffs and the report")
	flags.IntVar(&t.handoffs, "handoffs", 20, "stop after this many handoffs")
	flags.IntVar(&t.each, "each", 3, "leave a conversation after this many handoffs")
	flags.Func("policy", "compare this `policy`: \"oldest\", or a handoff program; may be repeated", func(s string) error {
		t.policies = append(t.policies, s)
		return nil
	})
	flags.IntVar(&t.window, "window", 8192, "with -policy, the window in `tokens`")
	flags.IntVar(&t.steps, "steps", 3, "with -policy, the next steps to probe in each conversation")
	flags.IntVar(&t.questions, "questions", 6, "with -policy, the most questions to ask in each conversation")
	flags.Uint64Var(&t.seed, "seed", 1, "with -policy, the seed that picks the questions")
	_ = flags.Parse(args) // it exits on an error
	if t.upstream == nil || t.upstream.Host == "" || t.out == "" || flags.NArg() == 0 || min(t.handoffs, t.each, t.window, t.steps, t.questions) < 1 {
		return errors.New("usage: trial -upstream URL -out FOLDER [-model NAME] [-think] [-handoffs N] [-each N] [-policy POLICY]... FOLDER_OR_FILE")
	}
	paths, err := conversations(flags.Args())
	if err != nil {
		return err
	}
	if err := os.Mkdir(string(t.out), 0o700); err != nil {
		return err
	}
	if len(t.policies) > 0 {
		return t.compare(ctx, paths, stdout)
	}
	for _, path := range paths {
		left := t.handoffs - t.report.handoffs()
		if left <= 0 || ctx.Err() != nil {
			break
		}
		if failure := t.replay(ctx, path, min(left, t.each)); failure != nil {
			fmt.Fprintf(stdout, "%s: %v\n", path, failure)
			err = errors.New("some conversations could not be replayed")
		}
	}
	fmt.Fprint(stdout, "\n", t.report)
	return errors.Join(err, t.out.writeJSON("report.json", t.report))
}

// conversations replaces each folder among paths with the requests saved in it.
func conversations(paths []string) (files []string, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			files = append(files, path)
			continue
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if strings.HasSuffix(strings.TrimSuffix(strings.ToLower(e.Name()), ".gz"), ".json") {
				files = append(files, filepath.Join(path, e.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil, errors.New("found no .json or .json.gz file")
	}
	return files, nil
}
