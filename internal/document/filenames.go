package document

import "strings"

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
