package importer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff/handoff/internal/importer"
)

func readText(t *testing.T, text string) (*importer.Conversation, error) {
	path := filepath.Join(t.TempDir(), "saved")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return importer.Read(path)
}

func TestFormats(t *testing.T) {
	const prompt = "message human: Why does the café build fail?"
	tests := []struct {
		file, dialect string
		system, tools int
		want          []string
	}{
		{"body.json", "chat", 1, 1, []string{
			"1 " + prompt, `2 message model: bash {"command":"make"}`, "3 message tool: missing separator", "4 message model: A tab is missing.",
		}},
		{"ollama.json", "ollama", 1, 1, []string{
			"1 " + prompt, `2 message model: bash {"command":"make"}`, "3 message tool: missing separator", "4 message model: A tab is missing.",
		}},
		{"dsh.jsonl", "chat", 1, 1, []string{
			"0 " + prompt, "1 message injected: It is late.", "5 message model: bash {}", "6 message tool: missing separator", "7 handoff ours: The build fails.",
		}},
		{"dsh4.jsonl", "chat", 1, 0, []string{
			"2 message human: Read the Makefile.", "3 message model: read {}", "4 message tool: all: app", "5 excerpt ours: all",
		}},
		{"claude.jsonl", "messages", 0, 0, []string{
			"1 message injected: A command's own text.", "2 " + prompt, "3 message model: Looking.", "4 message model: bash {}",
			"5 aside injected: Read the Makefile.", "6 message tool: missing separator", "7 message human: Use tabs.", "8 message injected: The build fails.",
		}},
		{"codex.jsonl", "responses", 2, 0, []string{
			"1 message injected: <environment_context>zsh</environment_context>", "2 " + prompt, "3 message model: bash {}",
			"4 message tool: missing separator", "5 message injected: The build fails.",
		}},
		{"messages.json", "messages", 1, 1, []string{
			"1 " + prompt, `2 message model: bash {"command":"make"}`, "3 message tool: missing separator", "4 message human: Use tabs.",
		}},
		{"responses.json", "responses", 2, 1, []string{
			"1 " + prompt, "2 message model: Looking.\nbash {}", `3 message tool: {"content":"missing separator","success":false}`,
		}},
		{"pi.jsonl", "messages", 1, 1, []string{
			"1 " + prompt, "2 message model: Looking.\nbash {}", "3 message tool: missing separator", "4 message human: Use spaces.", "5 retraction ours: ",
			"6 message injected: Ran `ls`\n```\nMakefile\n```\n\nCommand exited with code 1", "7 message injected: An extension's note.", "8 aside model: A ta",
			"9 message injected: The conversation history before this point was compacted into the following summary:\n\n<summary>\nThe build fails.\n</summary>",
		}},
		{"qwen.jsonl", "messages", 0, 0, []string{
			"1 " + prompt, "2 message model: Looking.\nbash {}", "3 message tool: missing separator", "4 message human: Use spaces.", "5 retraction ours: ",
			"6 message human: Use tabs.", "7 message injected: A timer went off.", "8 message injected: The build fails.",
		}},
		{"gemini.jsonl", "messages", 0, 0, []string{
			"1 message injected: <session_context>zsh</session_context>", "2 " + prompt, "3 message model: Looking.", "4 message model: bash {}\nls {}",
			"5 message tool: missing separator", "6 message tool: Makefile", "7 message human: Use spaces.", "8 retraction ours: ",
			"9 message injected: <state_snapshot>The build fails.</state_snapshot>",
		}},
		{"gemini.json", "messages", 0, 0, []string{
			"1 " + prompt, "2 message model: Looking.", "3 message model: bash {}", "4 message tool: missing separator", "5 message model: A tab is missing.",
		}},
		{"opencode.json", "messages", 0, 0, []string{
			"1 " + prompt, "2 message injected: all: app", "3 message model: Looking.\nbash {}\nsleep {}\nread {}", "4 message tool: missing separator",
			"5 message tool: Image read.", "6 message injected: What did we do so far?",
		}},
		{"cline.json", "messages", 1, 0, []string{
			`1 message human: <user_input mode="act">Why does the café build fail?</user_input>`, "2 message model: bash {}\nread_files {}", "3 message tool: missing separator",
			`4 message tool: [{"query":"a.png","result":[],"success":true}]`, "5 message injected: Go on.",
		}},
	}
	ways := map[string]func(string) string{
		"clean":            func(s string) string { return s },
		"BOM":              func(s string) string { return "\ufeff" + s },
		"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"blank lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \n") },
		"no final newline": strings.TrimSpace,
		"gzip":             func(s string) string { return gzipped("\ufeff" + s) },
		"zstd frames":      func(s string) string { return frames(strings.SplitAfter(s, "\n")...) },
	}
	for _, tt := range tests {
		for way, save := range ways {
			t.Run(tt.file+"/"+way, func(t *testing.T) {
				c, err := readText(t, save(sample(t, tt.file)))
				check(t, err)
				if diff := cmp.Diff(tt.want, outline(c.Events)); diff != "" {
					t.Error(diff)
				}
				got := []any{c.Dialect.Name(), c.Request.Model, len(c.Request.System), len(c.Request.Tools.Names), len(c.Warnings)}
				if diff := cmp.Diff([]any{tt.dialect, "qwen3", tt.system, tt.tools, 0}, got); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
}

func TestUnknownKindsAreCounted(t *testing.T) {
	for name, kind := range map[string]string{"pi.jsonl": `"user"`, "gemini.json": `"gemini"`, "opencode.json": `"reasoning"`} {
		c, err := readText(t, strings.Replace(sample(t, name), kind, `"novel"`, 1))
		check(t, err)
		if len(c.Warnings) != 1 || !strings.HasSuffix(c.Warnings[0], "does not know: 1") {
			t.Errorf("%s: warnings %q", name, c.Warnings)
		}
	}
}

func TestDSHSeqsMayBeImplied(t *testing.T) {
	whole := sample(t, "dsh.jsonl")
	want, err := readText(t, whole)
	check(t, err)
	got, err := readText(t, regexp.MustCompile(`"seq0?":\d+,`).ReplaceAllString(whole, ""))
	check(t, err)
	if diff := cmp.Diff(outline(want.Events), outline(got.Events)); diff != "" {
		t.Error(diff)
	}
}

func TestTornEndIsSkipped(t *testing.T) {
	lines := strings.SplitAfter(strings.TrimSpace(sample(t, "dsh.jsonl")), "\n")
	start, last := strings.Join(lines[:7], ""), lines[7]
	torn := []string{start + last[:1], start + last[:90], start + last[:90] + "\r\n\r\n"}
	for whole, frame, n := frames(start), frames(last), 4; n < len(frame)-4; n++ { // between its magic number and its checksum
		torn = append(torn, whole+frame[:n])
	}
	for i, text := range torn {
		c, err := readText(t, text)
		if err != nil {
			t.Fatalf("case %d: %v", i, err)
		}
		if len(c.Events) != 4 || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "saved: line 8: skipped") {
			t.Errorf("case %d: %d events, warnings %q", i, len(c.Events), c.Warnings)
		}
	}
}

func TestDamageIsLocated(t *testing.T) {
	edit := func(file, old, replacement string) string {
		return strings.Replace(sample(t, file), old, replacement, 1)
	}
	corrupt := []byte(frames(sample(t, "dsh.jsonl"), "\n"))
	corrupt[len(corrupt)-1] ^= 1
	megabyte := strings.Repeat(" ", 1<<20)
	tests := []struct{ name, text, want string }{
		{"body syntax", edit("body.json", `"missing separator"`, `SECRET`), "line 7: malformed JSON"},
		{"body cut short", sample(t, "body.json")[:150], "line 5: the JSON is cut short"},
		{"body damaged early", edit("body.json", `"qwen3"`, `SECRET`), "line 2: malformed JSON"},
		{"gzip cut short", gzipped(sample(t, "body.json"))[:200], "line "},
		{"no role", edit("body.json", `"role": "tool"`, `"SECRET": 1`), "line 7: messages[3]"},
		{"two bodies", sample(t, "body.json") + "{}", "line 12: more JSON follows"},
		{"pi's role", edit("pi.jsonl", `"role":"user"`, `"SECRET":1`), "line 4: the message has no role"},
		{"Qwen's parts", edit("qwen.jsonl", `"parts":[{"text":"Use tabs."}]`, `"SECRET":1`), "line 7: the message has no parts"},
		{"Gemini's first line", "SECRET" + sample(t, "gemini.jsonl"), "line 1: malformed JSON"},
		{"opencode's role", edit("opencode.json", `"assistant"`, `"SECRET"`), "line 9: messages[1]: the message is neither"},
		{"Cline's time", edit("cline.json", `"ts": `, `"ts": 1000`), "messages[0]: the time must be in milliseconds"},
		{"microseconds", edit("dsh.jsonl", `"createdAt":`, `"createdAt":1000`), "line 1: the time must be in milliseconds"},
		{"log syntax", edit("codex.jsonl", `"qwen3"`, `SECRET`), "line 4: malformed JSON"},
		{"first line", "SECRET\n" + sample(t, "claude.jsonl"), "line 1: malformed JSON"},
		{"whole last line", sample(t, "claude.jsonl") + "{SECRET}\n", "line 11: malformed JSON"},
		{"not an object", sample(t, "claude.jsonl") + `"SECRET"`, "line 11: not a record"},
		{"no content", edit("claude.jsonl", `"content"`, `"SECRET"`), "line 2: the message has no content"},
		{"CR", strings.ReplaceAll(sample(t, "pi.jsonl"), "\n", "\r"), "line 1: its records end with CR"},
		{"no header", strings.SplitN(sample(t, "dsh.jsonl"), "\n", 2)[1], "line 1: a DSH log must open"},
		{"id with a space", edit("dsh.jsonl", "session-7", "a SECRET"), "line 1: a DSH log must open"},
		{"falling seq", edit("dsh.jsonl", `"seq":5`, `"seq":4`), "line 6: the seq must be"},
		{"checksum", string(corrupt), "line 9: "},
		{"endless line", frames(sample(t, "dsh.jsonl")) + strings.Repeat(frames(megabyte), 65), "line 9: a record is larger"},
		{"endless message", gzipped(`[{"role":"user","content":"`) + strings.Repeat(gzipped(megabyte), 65), "a record is larger"},
		{"endless file", frames(sample(t, "dsh.jsonl")) + strings.Repeat(frames(megabyte+"\n"), 300), "it expands to more than"},
		{"unrelated", `{"name":"SECRET"}`, "not a conversation"},
		{"empty", "", "not a conversation"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := readText(t, tt.text)
			if err == nil || !strings.Contains(err.Error(), tt.want) || !strings.Contains(err.Error(), "saved: ") || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("error %v, want the file and %q, and no text", err, tt.want)
			}
		})
	}
}
