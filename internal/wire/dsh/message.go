// Package dsh reads the session log of DeepSeek Harness, as a file holds it and
// as a running harness reports it. Unlike the other dialects, it is only read.
package dsh

import (
	"cmp"
	"errors"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Name is the dialect's name in the store.
const Name = "dsh"

var errNotMessage = errors.New(`a message must be an object with a "content" array`)

// Read reads a message from its Raw form, which is DSH's own message object.
func Read(raw string) (*conversation.Message, error) {
	if err := wire.Check(raw); err != nil {
		return nil, err
	}
	m, _ := wire.SplitObject(raw)
	return message(raw, m)
}

func message(raw string, m wire.Object) (*conversation.Message, error) {
	if !strings.HasPrefix(m.Get("content"), "[") {
		return nil, errNotMessage
	}
	c := conversation.Content{Role: conversation.User}
	switch m.Text("role") {
	case "system", "developer":
		c.Role = conversation.System
	case "assistant":
		c.Role = conversation.Assistant
	case "tool":
		readResult(&c, m)
	}
	readBlocks(&c, m.Array("content"))
	read := conversation.NewMessage(Name, raw, c)
	if !byHuman(m) {
		read.Words = ""
	}
	if isCheckpoint(m) { // it may quote instructions, but gives none
		read.States = nil
	}
	return read, nil
}

func readBlocks(c *conversation.Content, blocks []string) {
	var texts []string
	for _, raw := range blocks {
		switch block, _ := wire.SplitObject(raw); block.Text("type") {
		case "text":
			texts = append(texts, block.Text("text"))
		case "reasoning":
			c.Reasoning += block.Text("text")
		case "tool-call":
			c.Calls = append(c.Calls, conversation.Call{ID: block.Text("id"), Name: block.Text("name"), Arguments: block.Text("arguments")})
		case "tool-result": // older formats wrap a result in a user message
			readResult(c, block)
			readBlocks(c, block.Array("content"))
			texts = append(texts, c.Text)
		case "image", "file":
			c.Images++
		}
	}
	c.Text = strings.Join(texts, "\n")
}

func readResult(c *conversation.Content, result wire.Object) {
	c.Role = conversation.Tool
	c.CallID = cmp.Or(result.Text("toolCallId"), result.Object("source").Text("callId"))
	c.Failed = result.Get("isError") == "true"
}

func byHuman(m wire.Object) bool { return m.Object("source").Text("kind") == "user" }

func isCheckpoint(m wire.Object) bool {
	source := m.Object("source")
	kind := source.Text("kind")
	return kind == "compact-checkpoint" || kind == "plugin" && source.Text("plugin") == "compact"
}
