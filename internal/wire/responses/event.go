package responses

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/wire"
)

// The Raw form of a reply is a run: an array of its items, which keeps reasoning
// with the item that follows it. The Raw form of any other event is one item.

const (
	inputText  wire.TextType = "input_text"
	outputText wire.TextType = "output_text"
)

// A kind is the part that an item plays in a conversation.
type kind int

const (
	unknown    kind = iota // it stays with a reply next to it, if there is one
	said                   // by the user, or in system text
	replied                // a message of the model
	reasoned               // its reasoning
	called                 // a call for the client to answer
	served                 // the use of a tool that the server runs
	answered               // the result of a call
	serverHeld             // it stands for history that only the server can read
)

func kindOf(item wire.Object) kind {
	name, role := item.Text("type"), item.Text("role")
	forClient := item.Text("call_id") != "" && item.Text("execution") != "server"
	switch {
	case role == "assistant":
		return replied
	case role != "":
		return said
	case name == "reasoning":
		return reasoned
	case slices.Contains([]string{"", "item_reference", "compaction", "compaction_summary", "compaction_trigger"}, name):
		return serverHeld
	case name == "function_call" || name == "mcp_approval_request" || strings.HasSuffix(name, "_call") && forClient:
		return called
	case name == "mcp_approval_response" || strings.HasSuffix(name, "_call_output") || strings.HasSuffix(name, "_output") && forClient:
		return answered
	case name == "mcp_list_tools" || strings.HasSuffix(name, "_call"):
		return served
	default:
		return unknown
	}
}

func isRun(raw string) bool { return strings.HasPrefix(raw, "[") }

func itemsOf(raw string) []string {
	if isRun(raw) {
		return wire.Elements(raw)
	}
	return []string{raw}
}

var errNotItem = errors.New(`an item must be an object with a "type" or a "role"`)

func checkItem(raw string) error {
	if err := wire.Check(raw); err != nil {
		return err
	}
	if !isItem(raw) {
		return errNotItem
	}
	return nil
}

// isItem allows for references, which need only an id.
func isItem(raw string) bool {
	item := wire.Members(raw)
	return item.Text("type") != "" || item.Text("role") != "" || item.Text("id") != ""
}

// readAlone checks an item, and returns its event unless it is part of a run.
func readAlone(raw string) ([]*conversation.Message, error) {
	if err := checkItem(raw); err != nil {
		return nil, err
	}
	if k := kindOf(wire.Members(raw)); k != said && k != answered && k != serverHeld {
		return nil, nil
	}
	return readChecked(raw)
}

func readChecked(raw string) ([]*conversation.Message, error) {
	return []*conversation.Message{message(raw)}, nil
}

// Read implements wire.Dialect.
func (Dialect) Read(raw string) (*conversation.Message, error) {
	if !isRun(raw) {
		if err := checkItem(raw); err != nil {
			return nil, err
		}
		return message(raw), nil
	}
	items, err := wire.SplitArray(raw)
	for _, item := range items {
		err = cmp.Or(err, checkItem(item))
	}
	if err != nil {
		return nil, err
	}
	return message(wire.Array(items...)), nil
}

// message reads a Raw form that is known to be valid.
func message(raw string) *conversation.Message {
	r := wire.Reading{Content: conversation.Content{Role: conversation.User}}
	items := itemsOf(raw)
	fromModel := len(items) == 0
	for _, rawItem := range items {
		item := wire.Members(rawItem)
		k := kindOf(item)
		fromModel = fromModel || k == replied || k == reasoned || k == called || k == served
		switch k {
		case said, replied:
			if role := item.Text("role"); role == "system" || role == "developer" {
				r.Role = conversation.System
			}
			if r.Add(item.Get("content")); item.Get("content") == "" {
				r.Extra += wire.Weigh(rawItem)
			}
		case reasoned:
			text := reasoningText(item)
			r.Reasoning += text
			r.Extra += wire.Sealed(item.Get("encrypted_content"), text)
		case called:
			r.Calls = append(r.Calls, readCall(item))
		case answered:
			readResult(&r, item)
		default:
			r.Extra += wire.Weigh(rawItem)
		}
	}
	if fromModel {
		r.Role = conversation.Assistant
	}
	m := r.Message(Name, raw)
	m.Clean = len(items) > 0 && wire.Members(items[len(items)-1]).Text("type") != "reasoning"
	// A run of unknown items is volatile: in the next request it is part of a reply.
	m.Volatile = m.Volatile || isRun(raw) && m.Role == conversation.User
	return m
}

func reasoningText(item wire.Object) string {
	var r wire.Reading
	if r.Add(item.Get("content")); r.Joined() == "" {
		r.Add(item.Get("summary"))
	}
	return r.Joined()
}

// argumentsField names the member that holds a call's arguments.
func argumentsField(item wire.Object) string {
	return cmp.Or(append(item.Has("arguments", "input", "action", "actions", "operation"), "arguments")...)
}

func readCall(item wire.Object) conversation.Call {
	return conversation.Call{
		ID:        cmp.Or(item.Text("call_id"), item.Text("id")),
		Name:      cmp.Or(item.Text("name"), strings.TrimSuffix(item.Text("type"), "_call")),
		Arguments: wire.Arguments(item.Get(argumentsField(item))),
	}
}

func readResult(r *wire.Reading, item wire.Object) {
	r.Role, r.Failed = conversation.Tool, item.Text("status") == "failed"
	r.CallID = cmp.Or(item.Text("call_id"), item.Text("approval_request_id"), item.Text("id"))
	switch output := item.Get("output"); {
	case textField(item) != "":
		r.Add(output)
	case isShellOutput(item):
		for _, raw := range wire.Elements(output) {
			command := wire.Members(raw)
			r.Add(command.Get("stdout"))
			r.Add(command.Get("stderr"))
			r.Extra += wire.Weigh(command.Get("outcome"))
		}
	case output != "":
		r.AddPart(output)
	default:
		r.Extra += wire.Weigh(item.String())
	}
}

// isShellOutput reports whether an item holds each command's stdout, stderr and outcome.
func isShellOutput(item wire.Object) bool {
	return item.Text("type") == "shell_call_output" && isRun(item.Get("output"))
}

// textField names the member of a message or result that takes any text, if it has one.
func textField(item wire.Object) string {
	switch k, name := kindOf(item), item.Text("type"); {
	case (k == said || k == replied) && item.Get("content") != "":
		return "content"
	case k == answered && (wire.IsString(item.Get("output")) || name == "function_call_output" || name == "custom_tool_call_output"):
		return "output"
	default:
		return ""
	}
}
