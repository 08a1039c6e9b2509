package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// A comparison puts the same probes to a model under several policies.
type comparison struct {
	policies         []string
	window           int
	steps, questions int
	seed             uint64
}

// compare prints the outcome of each probe as it comes, and then the totals.
func (t *trial) compare(ctx context.Context, paths []string, stdout io.Writer) (err error) {
	var outcomes []outcome
	for _, path := range paths {
		for _, policy := range t.policies {
			failure := t.examine(ctx, path, policy, func(o outcome) {
				o.Conversation, o.Policy = filepath.Base(path), filepath.Base(policy)
				outcomes = append(outcomes, o)
				fmt.Fprintln(stdout, o)
			})
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("%s under %s: %w", path, policy, failure))
			}
		}
	}
	fmt.Fprint(stdout, "\n", totals(outcomes))
	return errors.Join(err, t.out.writeJSON("outcomes.json", outcomes))
}

// examine plays one conversation under one policy, up to its last probe.
func (t *trial) examine(ctx context.Context, path, policy string, record func(outcome)) error {
	c, err := readChat(path)
	if err != nil {
		return err
	}
	var messages []*conversation.Message
	for _, e := range conversation.NewLog(c.Events).Transcript() {
		messages = append(messages, e.Message)
	}
	probes, err := chooseProbes(messages, t.window, t.steps, t.questions, rand.New(rand.NewPCG(t.seed, 0)))
	if err != nil {
		return err
	}
	out := folder(filepath.Join(string(t.out), filepath.Base(path), filepath.Base(policy)))
	if err := os.MkdirAll(string(out), 0o700); err != nil {
		return err
	}
	model := &prompter{standIn: &standIn{upstream: t.upstream, out: out}}
	server := httptest.NewServer(model)
	defer server.Close()

	end := probes[len(probes)-1].after
	a, err := newAgent(c.Request, messages[:end+1], t.model, server.URL)
	if err != nil {
		return err
	}
	if policy == oldest {
		a.room = t.window - a.request.SystemTokens() - a.request.Tools.Tokens
	} else {
		url, stop, err := serve(ctx, policy, server.URL, t.window, out+"/data")
		if err != nil {
			return err
		}
		defer stop()
		a.url = url
	}
	for i := range end + 1 {
		for n, p := range probes {
			if p.after != i {
				continue
			}
			model.recorded.Store(nil)
			reply, failure := a.send(ctx, messages[:i], p.question)
			rounds := model.takeRounds()
			if len(rounds) == 0 || ctx.Err() != nil {
				return fmt.Errorf("probe %d did not reach the model: %w", n+1, failure)
			}
			record(judge(p, rounds, reply, failure))
			if err := out.write(fmt.Sprintf("probe-%02d.json", n+1), rounds[len(rounds)-1]); err != nil {
				return err
			}
		}
		if i < end && awaitsReply(messages, i) {
			model.recorded.Store(messages[i])
			if _, err := a.send(ctx, messages[:i], ""); err != nil {
				return fmt.Errorf("message %d: %w", i, err)
			}
		}
	}
	return nil
}

// An agent sends requests as the recorded one did.
type agent struct {
	request *wire.Request
	url     string
	// room, if not 0, has it drop its oldest messages.
	room int
}

func newAgent(recorded *wire.Request, messages []*conversation.Message, model, url string) (*agent, error) {
	changes := object{"model": model, "stream": nil, "stream_options": nil}
	if len(recorded.Tools.Names) == 0 {
		changes["tools"] = inferTools(messages)
	}
	body, err := amend([]byte(chat.Encode(recorded, wire.Outgoing{Messages: messages}).String()), changes)
	if err != nil {
		return nil, err
	}
	request, err := chat.Parse(string(body), nil)
	return &agent{request: request, url: url}, err
}

// send returns the reply to a history, and to the user's question if there is one.
func (a *agent) send(ctx context.Context, history []*conversation.Message, question string) (*conversation.Message, error) {
	if a.room > 0 {
		history = dropOldest(history, a.room)
	}
	if question != "" {
		asked := chat.Write(conversation.Content{Role: conversation.User, Text: question})
		history = append(slices.Clip(history), asked)
	}
	body := chat.Encode(a.request, wire.Outgoing{Messages: history}).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url+chat.Path(), bytes.NewBufferString(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	var answer struct {
		Choices []struct{ Message json.RawMessage }
	}
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || len(answer.Choices) == 0 {
		return nil, fmt.Errorf("HTTP %d, and no reply", resp.StatusCode)
	}
	return chat.Read(string(answer.Choices[0].Message))
}
