package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/handoff/handoff/internal/config"
)

const checkout = "../.."

// readAll returns the files that some patterns match in the checkout, by path.
func readAll(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(checkout, pattern))
		if paths == nil {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			files[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	return files
}

func readOne(t *testing.T, path string) string {
	return readAll(t, path)[filepath.Join(checkout, path)]
}

func manual(t *testing.T) map[string]string { return readAll(t, "*.md", "docs/*.md") }

func captures(pattern, text string) (all []string) {
	for _, groups := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, groups[1])
	}
	return all
}

// A flag counts as documented on a page that shows its command.
func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	pages := manual(t)
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		var about []string
		for _, text := range pages {
			if regexp.MustCompile(cmd.CommandPath() + `\b`).MatchString(text) {
				about = append(about, text)
			}
		}
		if about == nil {
			t.Errorf("no page shows `%s`", cmd.CommandPath())
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !slices.Contains(captures(`--([a-z-]+)`, strings.Join(about, "\n")), f.Name) {
				t.Errorf("no page has `%s` and --%s", cmd.CommandPath(), f.Name)
			}
		})
		for _, sub := range cmd.Commands() {
			if !sub.Hidden {
				check(sub)
			}
		}
	}
	check(newRootCommand())
}

func TestEveryConfigKeyIsDocumented(t *testing.T) {
	cfg, err := config.Load(filepath.Join(checkout, "examples/config.yaml"), true)
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for section := range strings.SplitSeq(readOne(t, "docs/configuration.md"), "\n## `") {
		name, text, _ := strings.Cut(section, "`")
		sections[name] = text
	}
	for _, setting := range cfg.Settings() {
		path := strings.Split(setting.Key, ".")
		if !regexp.MustCompile("(?m)^[|-] `[\\w.]*\\b" + path[len(path)-1] + "` ").MatchString(sections[path[0]]) {
			t.Errorf("configuration.md has no row for %s", setting.Key)
		}
	}
}

func TestEveryErrorCodeIsDocumented(t *testing.T) {
	page := readOne(t, "docs/troubleshooting.md")
	for files, pattern := range map[string]string{
		"internal/gateway/*.go":     `&problem\{http\.\w+, "(\w+)"`,
		"internal/compact/model.go": `(?:Fault =|return) "([\w-]+)"`,
		"internal/document/*.go":    `Fault = "([\w-]+)"`,
	} {
		var codes []string
		for _, source := range readAll(t, files) {
			codes = append(codes, captures(pattern, source)...)
		}
		if codes == nil {
			t.Errorf("found no codes in %s", files)
		}
		for _, code := range codes {
			if !strings.Contains(page, "`"+code+"`") {
				t.Errorf("troubleshooting.md lacks %s", code)
			}
		}
	}
}

func TestTheManualsLinksLead(t *testing.T) {
	pages := manual(t)
	unlinked := regexp.MustCompile(`[^\pL\d -]`)
	for path, text := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			_, err := os.Stat(target)
			if err != nil || anchor != "" && !slices.ContainsFunc(captures(`(?m)^#+ (.*)`, pages[target]), func(heading string) bool {
				return strings.ReplaceAll(unlinked.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s links to %s, which is not there", filepath.Base(path), link)
			}
		}
	}
}

func TestTheREADMEShowsARealHandoff(t *testing.T) {
	sh := newShell(t)
	sh.check(os.CopyFS(filepath.Join(sh.home, "examples"), os.DirFS(filepath.Join(checkout, "examples"))))
	english := readOne(t, "README.md")
	rest, _ := sh.exits(0, strings.Fields(captures(`go run ./cmd/handoff ([^#]+)`, english)[0])...)
	for piece := range strings.SplitSeq(captures("(?s)```text\n(.*?)```", english)[0], "…") {
		for line := range strings.Lines(piece) {
			var found bool
			if _, rest, found = strings.Cut(rest, strings.TrimSpace(line)); !found {
				t.Fatalf("the handoff does not go on with %q", line)
			}
		}
	}
	code := func(page string) []string {
		return captures("(?s)```(.*?)```", regexp.MustCompile(`  +# .*`).ReplaceAllString(page, ""))
	}
	if !slices.Equal(code(english), code(readOne(t, "README.zh.md"))) {
		t.Error("README.zh.md shows other commands, or another handoff")
	}
}
