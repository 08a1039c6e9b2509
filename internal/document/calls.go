package document

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/handoff/handoff/internal/conversation"
)

// A toolUse is what a call did, as far as its name and arguments tell. Tools
// differ from agent to agent, so this goes by conventions, not by a list.
type toolUse struct {
	changed   []string
	read      []string
	mentioned []string // inside other text, such as the content of an edit
	command   string
}

var (
	pathArgument = regexp.MustCompile(`(?i)^(\w*_)?(path|file|file_?path|file_?name)$`)
	changingTool = regexp.MustCompile(`(?i)write|edit|patch|create|replace|insert|delete|remove|rename`)
	shellTool    = regexp.MustCompile(`(?i)bash|shell|exec|terminal|command|pwsh`)
	patchedFile  = regexp.MustCompile(`\*\*\* (?:Add|Update|Delete) File: ([^\n\\"]+)`)
)

func readCall(call conversation.Call) toolUse {
	members, ok := objectMembers(call.Arguments)
	if !ok {
		members = []member{{name: "input", text: call.Arguments}}
	}
	// Some editors are one tool whose "command" says whether it only looks.
	changes := changingTool.MatchString(call.Name) &&
		!slices.ContainsFunc(members, func(m member) bool { return m.name == "command" && m.text == "view" })
	var use toolUse
	for _, m := range members {
		switch {
		case pathArgument.MatchString(m.name) && isPath(m.text):
			if file := strings.ReplaceAll(m.text, `\`, "/"); changes {
				use.changed = append(use.changed, file)
			} else if path.Ext(file) != "" || looksLikeFile(file) {
				use.read = append(use.read, file)
			}
		case strings.Contains(m.text, "*** Begin Patch"):
			for _, match := range patchedFile.FindAllStringSubmatch(m.text, -1) {
				if isPath(match[1]) {
					use.changed = append(use.changed, strings.TrimSpace(match[1]))
				}
			}
			use.mentioned = append(use.mentioned, filesIn(m.text)...)
		case changes:
			use.mentioned = append(use.mentioned, filesIn(m.text)...)
		default:
			use.read = append(use.read, filesIn(m.text)...)
			if shellTool.MatchString(call.Name) && slices.Contains([]string{"command", "cmd", "input"}, m.name) {
				use.command = commandLine(m)
			}
		}
	}
	return use
}

func commandLine(m member) string {
	var argv []string
	if strings.HasPrefix(m.json, "[") && json.Unmarshal([]byte(m.json), &argv) == nil {
		return strings.Join(argv, " ")
	}
	return m.text
}

func isPath(text string) bool {
	return text != "" && len(text) <= 250 && !strings.ContainsAny(text, "\r\n*")
}

// filesIn returns the words of text that look like file names.
func filesIn(text string) []string {
	inName := func(c byte) bool {
		return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '.' || c == '/' || c == '-' || c == '~' || c == '@'
	}
	var files []string
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' { // an escape in nested JSON or in a pattern
			i++
			continue
		}
		start := i
		for i < len(text) && inName(text[i]) {
			i++
		}
		word := strings.TrimRight(text[start:i], ".")
		isCall, isURL := i < len(text) && text[i] == '(', strings.HasPrefix(word, "//")
		if !isCall && !isURL && looksLikeFile(word) && isPath(word) {
			files = append(files, word)
		}
		if i > start {
			i--
		}
	}
	return files
}

var extensions = setOf(`astro bash bat bats bazel bzl c cc cfg cjs clj cmake conf cpp cs csproj css csv cxx dart ex exs
	erl go gradle graphql h hcl hpp hs htm html ini ipynb java jl js json jsonc jsonl jsx kt kts less lock lua md mdx mjs
	ml mod nix php pl png proto ps1 py pyi rb rs rst sass scala scss sh sql sum svelte svg swift tex tf tmpl toml ts
	tsv tsx txt vue xml yaml yml zig zsh`)

var wellKnownFiles = setOf("Makefile Dockerfile Gemfile Justfile Rakefile .gitignore .env")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// looksLikeFile accepts a known extension anywhere, and any short one in a path.
func looksLikeFile(word string) bool {
	if !strings.Contains(word, ".") && !strings.HasSuffix(word, "file") {
		return false // most words, and quickly
	}
	name := word[strings.LastIndexByte(word, '/')+1:]
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 {
		return wellKnownFiles[name]
	}
	extension := name[dot+1:]
	if len(name) == len(word) {
		return extensions[extension] && (len(extension) > 1 || dot > 1)
	}
	return extensions[extension] ||
		extension != "" && len(extension) <= 5 && strings.Trim(extension, "abcdefghijklmnopqrstuvwxyz") == ""
}
