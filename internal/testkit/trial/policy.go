package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// oldest is the policy that needs no gateway. Any other is the path of a handoff program.
const oldest = "oldest"

// dropOldest returns what a client sends that, whenever its history passes 7/8
// of the room, drops the oldest messages but the first, down to 3/4.
func dropOldest(history []*conversation.Message, room int) (kept []*conversation.Message) {
	for _, m := range history {
		if m.Tokens > room/2 {
			short := m.Content
			short.Text = tokens.Head(m.Text, room/4) + "\n[...]\n" + tokens.Tail(m.Text, room/4)
			m = chat.Respell(m, short)
		}
		if kept = append(kept, m); size(kept) <= room*7/8 {
			continue
		}
		// A cut before a result would part it from its call.
		for cut := 2; cut < len(kept) && size(kept) > room*3/4; cut++ {
			if kept[cut].Role != conversation.Tool {
				kept, cut = slices.Delete(kept, 1, cut), 1
			}
		}
	}
	return kept
}

func size(messages []*conversation.Message) (n int) {
	for _, m := range messages {
		n += m.Tokens
	}
	return n
}

var listening = regexp.MustCompile(`http://127\.0\.0\.1:\d+`)

// serve runs a handoff program as a gateway, with the default settings, until stop is called.
func serve(ctx context.Context, program, upstream string, window int, data folder) (url string, stop func(), err error) {
	output, w, err := os.Pipe()
	if err != nil {
		return "", nil, err
	}
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, "serve", "--listen", "127.0.0.1:0", "--upstream", upstream, "--window", strconv.Itoa(window), "--data", string(data))
	cmd.Stdout, cmd.Stderr = w, w
	stop = func() {
		kill()
		_ = cmd.Wait() // it reports the kill
		_ = output.Close()
	}
	err = cmd.Start()
	_ = w.Close() // the program has its own copy
	if err != nil {
		stop()
		return "", nil, err
	}
	var last string
	for lines := bufio.NewScanner(output); lines.Scan(); last = lines.Text() {
		if url = listening.FindString(lines.Text()); url != "" && url != upstream {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would block its log
			return url, stop, nil
		}
	}
	stop()
	return "", nil, fmt.Errorf("%s did not listen: %s", program, last)
}
