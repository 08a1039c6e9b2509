package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/conversation"
)

// In every dialect a message's content is a string or an array of typed parts.

var (
	textTypes       = []string{"text", "input_text", "output_text", "refusal", "summary_text", "reasoning_text"}
	attachmentTypes = []string{
		"image", "image_url", "input_image", "computer_screenshot", "document", "file", "input_file",
		"input_audio", "audio_url", "video_url", "input_video",
	}
)

// A Reading gathers what a message says, part by part.
type Reading struct {
	conversation.Content
	// Extra is the estimated size of the parts that Content has no place for.
	Extra int

	texts []string
}

// Add reads a content value.
func (r *Reading) Add(content string) {
	if r.Role == conversation.Tool && IsData(content) {
		r.addText(Compact(content))
		return
	}
	if IsString(content) {
		r.addText(Unquote(content))
	}
	for _, raw := range Elements(content) {
		r.AddPart(raw)
	}
}

// IsData reports whether a result's content is JSON of the tool's own, in place of text or parts.
// A model is shown that as it is written.
func IsData(content string) bool {
	if !strings.HasPrefix(content, "[") {
		return content != "" && !IsString(content)
	}
	elements := Elements(content)
	return elements != nil && !slices.ContainsFunc(elements, func(raw string) bool { return Members(raw).Text("type") != "" })
}

// AddPart reads one element of a content array.
func (r *Reading) AddPart(raw string) {
	switch part := Members(raw); {
	case isText(part):
		r.addText(cmp.Or(part.Text("text"), part.Text("refusal")))
	case isSource(part):
		r.addText(part.Text("title"))
		r.addText(part.Text("source"))
		r.addText(part.Text("context"))
		source := part.Object("source")
		r.Add(cmp.Or(part.Get("content"), source.Get("content"), source.Get("data")))
	case isAttachment(part):
		r.Images++
	default:
		r.Extra += Weigh(raw)
	}
}

func (r *Reading) addText(text string) {
	if text != "" {
		r.texts = append(r.texts, text)
	}
}

// Joined returns the text that was read. A model's parts get no separator,
// since clients may resend them as one part, and both forms must read alike.
func (r *Reading) Joined() string {
	if r.Role == conversation.Assistant {
		return strings.Join(r.texts, "")
	}
	return strings.Join(r.texts, "\n")
}

// Message returns what was read from raw.
func (r *Reading) Message(dialect, raw string) *conversation.Message {
	r.Text = r.Joined()
	m := conversation.NewMessage(dialect, raw, r.Content)
	m.Tokens += r.Extra
	return m
}

func isText(part Object) bool       { return slices.Contains(textTypes, part.Text("type")) }
func isAttachment(part Object) bool { return slices.Contains(attachmentTypes, part.Text("type")) }

// isSource reports whether a part is text that Messages wraps so that it can be cited.
func isSource(part Object) bool {
	kind := part.Object("source").Text("type")
	return part.Text("type") == "search_result" || part.Text("type") == "document" && (kind == "text" || kind == "content")
}

// A TextType is a dialect's type of text part.
type TextType string

// Part spells a text part.
func (t TextType) Part(text string) string { return t.quoted(Marshal(text)) }

func (t TextType) quoted(text string) string {
	return `{"type":"` + string(t) + `","text":` + text + "}"
}

// Parts returns a content value as parts.
func (t TextType) Parts(content string) []string {
	if IsString(content) && content != `""` {
		return []string{t.quoted(content)}
	}
	return Elements(content)
}

// Surround puts text before and after a content value.
func (t TextType) Surround(before, content, after string) string {
	if IsString(content) {
		return Concat(Concat(Marshal(before), content), Marshal(after))
	}
	parts := Elements(content)
	if before != "" {
		parts = slices.Insert(parts, 0, t.Part(before))
	}
	if after != "" {
		parts = append(parts, t.Part(after))
	}
	return Array(parts...)
}

// Shorten replaces the text parts of a content value with short's text, and
// keeps at most short.Images attachments. Other parts stay.
func (t TextType) Shorten(content string, short conversation.Content) string {
	parts := Elements(content)
	if parts == nil || short.Role == conversation.Tool && IsData(content) {
		return Marshal(short.Text)
	}
	var kept []string
	for _, raw := range parts {
		switch part := Members(raw); {
		case isText(part) || isSource(part):
			if short.Text != "" {
				kept, short.Text = append(kept, t.Part(short.Text)), ""
			}
		case !isAttachment(part):
			kept = append(kept, raw)
		case short.Images > 0:
			kept, short.Images = append(kept, raw), short.Images-1
		}
	}
	if short.Text != "" {
		kept = append(kept, t.Part(short.Text))
	}
	return Array(kept...)
}

// Rewords reports whether short differs from original in text or attachments.
func Rewords(original *conversation.Message, short conversation.Content) bool {
	return short.Text != original.Text || short.Images != original.Images
}
