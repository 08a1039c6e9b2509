package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/handoff/handoff/dsh"
	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/relay"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPack(t *testing.T) {
	var tarball bytes.Buffer
	if err := Pack(&tarball, []byte("MIT"), Binary{"linux", "amd64", "pack.go"}, Binary{"windows", "arm64", "pack.go"}); err != nil {
		t.Fatal(err)
	}
	modes := map[string]int64{}
	for archive := tar.NewReader(must(gzip.NewReader(&tarball))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		modes[must(header, err).Name] = header.Mode
	}
	for name, want := range map[string]int64{
		"package.json": 0o644, "cordis.patch.yml": 0o644, "lib/index.js": 0o644, "lib/client.js": 0o644, "NOTICES.txt": 0o644,
		"bin/linux-x64/handoff": 0o755, "bin/win32-arm64/handoff.exe": 0o755,
	} {
		if got := modes["package/"+name]; got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
	if err := Pack(io.Discard, nil, Binary{"plan9", "amd64", "pack.go"}); err == nil {
		t.Error("packed a binary that Node would never look for")
	}
}

// A git URL installs the repository's root, whose manifest must say the same.
func TestManifestsAgree(t *testing.T) {
	read := func(text []byte) (manifest struct {
		Name    string `json:"name"`
		Version string `json:"version"`
		Exports any    `json:"exports"`
		Engines any    `json:"engines"`
		DSH     any    `json:"dsh"`
	},
	) {
		if err := json.Unmarshal(bytes.ReplaceAll(text, []byte("./dsh/"), []byte("./")), &manifest); err != nil {
			t.Fatal(err)
		}
		return manifest
	}
	own, root := read(must(dsh.Files.ReadFile("package.json"))), read(must(os.ReadFile("../../package.json")))
	if diff := cmp.Diff(own, root); diff != "" || own.Name != Name {
		t.Errorf("name %q; dsh/package.json against the root's:\n%s", own.Name, diff)
	}
}

func TestPatchShowsTheDefaults(t *testing.T) {
	rows := strings.Split(string(must(dsh.Files.ReadFile("cordis.patch.yml"))), "config:\n")
	first, _, _ := strings.Cut(rows[1], "\n\n")
	first = strings.Replace(first, "        tools:", "tools:", 1) // a section of its own, which has no row
	cfg := must(config.Parse("the rows", []byte("compaction:\n"+first+"\nrelay:\n"+rows[2])))
	if diff := cmp.Diff(relay.DefaultPolicy(), cfg.Relay); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(compact.DefaultPolicy(), cfg.Compaction.Base); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(config.Default().Tools, cfg.Tools, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
	for _, s := range cfg.Settings() {
		if section, _, _ := strings.Cut(s.Key, "."); slices.Contains([]string{"compaction", "tools", "relay"}, section) && s.Source == "default" {
			t.Errorf("no row shows %s", s.Key)
		}
	}
}

func TestStatus(t *testing.T) {
	home := t.TempDir()
	t.Setenv("DSH_HOME", home)
	dir := filepath.Join(home, "profiles", "web")
	if got := must(Profile{Name: "web"}.Status()); got != (Status{Dir: dir}) {
		t.Errorf("without a profile: %+v", got)
	}
	manifest := "\uFEFF" + `{"dependencies":{"handoff-dsh":"file:x.tgz"},"dsh":{"profile":{"bundles":["handoff-dsh"]}}}`
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "package.json"), []byte(manifest), 0o600)); err != nil {
		t.Fatal(err)
	}
	if got := must(Profile{Name: "web"}.Status()); got != (Status{Dir: dir, Source: "file:x.tgz", Active: true}) {
		t.Errorf("with the bundle: %+v", got)
	}
	if _, err := (Profile{Name: "../web"}).Status(); err == nil {
		t.Error("a path passed for a profile's name")
	}
}
