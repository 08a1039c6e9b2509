package responses

import (
	"fmt"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// Write implements wire.Dialect. It leaves out reasoning, which only a server can issue.
func (Dialect) Write(c conversation.Content) *conversation.Message {
	switch c.Role {
	case conversation.Tool:
		return message(fmt.Sprintf(`{"type":"function_call_output","call_id":%s,"output":%s}`, wire.Marshal(c.CallID), wire.Marshal(c.Text)))
	case conversation.User, conversation.System:
		return message(fmt.Sprintf(`{"type":"message","role":%s,"content":%s}`, wire.Marshal(c.Role), wire.Marshal(c.Text)))
	}
	var items []string
	if c.Text != "" {
		items = append(items, `{"type":"message","role":"assistant","content":`+wire.Array(outputText.Part(c.Text))+"}")
	}
	for _, call := range c.Calls {
		items = append(items, fmt.Sprintf(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`,
			wire.Marshal(call.ID), wire.Marshal(call.Name), wire.Marshal(call.Arguments)))
	}
	return message(wire.Array(items...))
}

// Respell implements wire.Dialect. Every item stays, as reasoning needs its
// successor, and so does all of reasoning that is encrypted.
func (d Dialect) Respell(original *conversation.Message, short conversation.Content) *conversation.Message {
	if original.Dialect != Name {
		return d.Write(short)
	}
	reworded, rethought := wire.Rewords(original, short), short.Reasoning != original.Reasoning
	items, call := itemsOf(original.Raw), 0
	for i, raw := range items {
		item := wire.Members(raw)
		switch k, field := kindOf(item), textField(item); {
		case field != "" && reworded:
			textType := inputText
			if k == replied {
				textType = outputText
			}
			items[i], short.Text = item.With(field, textType.Shorten(item.Get(field), short)).String(), ""
		case isShellOutput(item) && reworded:
			items[i] = withShellOutput(item, short.Text).String()
		case k == reasoned && rethought && item.Text("encrypted_content") == "":
			items[i], short.Reasoning = withReasoning(item, short.Reasoning).String(), ""
		case k == called:
			if call < len(short.Calls) && short.Calls[call] != original.Calls[call] {
				items[i] = withArguments(item, short.Calls[call].Arguments).String()
			}
			call++
		}
	}
	if isRun(original.Raw) {
		return message(wire.Array(items...))
	}
	return message(items[0])
}

// withShellOutput gives all the text to the first command. Each keeps its outcome.
func withShellOutput(item wire.Object, text string) wire.Object {
	commands := item.Array("output")
	for i, raw := range commands {
		commands[i], text = wire.Members(raw).With("stdout", wire.Marshal(text)).With("stderr", `""`).String(), ""
	}
	return item.With("output", wire.Array(commands...))
}

func withReasoning(item wire.Object, text string) wire.Object {
	if item.Array("content") != nil { // llama.cpp refuses an empty array
		return item.With("summary", "[]").With("content", wire.Array(wire.TextType("reasoning_text").Part(text)))
	}
	return item.With("summary", wire.Array(wire.TextType("summary_text").Parts(wire.Marshal(text))...))
}

// withArguments leaves a built-in tool's call as it is: the server checks its shape.
func withArguments(item wire.Object, arguments string) wire.Object {
	if field := argumentsField(item); wire.IsString(item.Get(field)) {
		return item.With(field, wire.Marshal(arguments))
	}
	return item
}
