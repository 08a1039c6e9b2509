package bundle

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Name is the bundle's package name.
const Name = "handoff-dsh"

// A Profile is a named DSH profile.
type Profile struct {
	Name string
	// Output receives what DSH and its package manager print.
	Output io.Writer
}

// Install packs the bundle into dir and adds it to the profile, in place of any
// other version. The tarball stays: the profile's lockfile refers to it.
func (p Profile) Install(ctx context.Context, dir string, binary Binary) error {
	if err := p.check(); err != nil {
		return err
	}
	var tarball bytes.Buffer
	if err := Pack(&tarball, nil, binary); err != nil {
		return err
	}
	// The name holds a hash, since the package manager skips a path that it already has.
	sum := sha256.Sum256(tarball.Bytes())
	path, err := filepath.Abs(filepath.Join(dir, fmt.Sprintf("%s-%x.tgz", Name, sum[:6])))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path, tarball.Bytes(), 0o600); err != nil {
		return err
	}
	return p.plugin(ctx, "add", path)
}

// Remove takes the bundle out of the profile, and reports whether it was there.
func (p Profile) Remove(ctx context.Context) (bool, error) {
	status, err := p.Status()
	if err != nil || status.Source == "" {
		return false, err
	}
	return true, p.plugin(ctx, "remove", Name)
}

// A Status is what a profile holds of the bundle.
type Status struct {
	// Dir is the profile's folder, which may not exist.
	Dir string
	// Source is what the bundle was installed from, or empty if it is not installed.
	Source string
	// Active is set if DSH applies the bundle when it starts.
	Active bool
	// OtherBuild is set if the bundle's binary is not the running one, and so may refuse its store.
	OtherBuild bool
}

// Status reads the profile itself, since `dsh plugin` creates one that is missing.
func (p Profile) Status() (Status, error) {
	if err := p.check(); err != nil {
		return Status{}, err
	}
	home := os.Getenv("DSH_HOME")
	if strings.TrimSpace(home) == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return Status{}, fmt.Errorf("cannot find DSH's folder: set DSH_HOME (%w)", err)
		}
		home = filepath.Join(user, ".dsh")
	}
	status := Status{Dir: filepath.Join(home, "profiles", p.Name)}
	path := filepath.Join(status.Dir, "package.json")
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return status, nil
	} else if err != nil {
		return status, err
	}
	var manifest struct {
		Dependencies map[string]string `json:"dependencies"`
		DSH          struct {
			Profile struct {
				Bundles []string `json:"bundles"`
			} `json:"profile"`
		} `json:"dsh"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &manifest); err != nil {
		return status, fmt.Errorf("read %s: %w", path, err)
	}
	status.Source = manifest.Dependencies[Name]
	status.Active = slices.Contains(manifest.DSH.Profile.Bundles, Name)
	status.OtherBuild = holdsOtherBuild(filepath.Join(status.Dir, "node_modules", Name))
	return status, nil
}

// holdsOtherBuild is false for a package without a binary, which uses the one on PATH.
func holdsOtherBuild(dir string) bool {
	running, _ := Running() // if that fails, so does reading it
	place, err := running.place()
	if err != nil {
		return false
	}
	packed, err := os.ReadFile(filepath.Join(dir, place))
	if err != nil {
		return false
	}
	own, err := os.ReadFile(running.Path)
	return err == nil && !bytes.Equal(packed, own)
}

// check refuses the names that DSH refuses.
func (p Profile) check() error {
	if slices.Contains([]string{"", ".", "..", "node_modules"}, p.Name) || strings.ContainsAny(p.Name, `/\`) {
		return fmt.Errorf("%q cannot name a DSH profile", p.Name)
	}
	return nil
}

func (p Profile) plugin(ctx context.Context, verb, subject string) error {
	cmd := exec.CommandContext(ctx, "dsh", "plugin", "--profile="+p.Name, verb, subject)
	cmd.Stdout, cmd.Stderr = p.Output, p.Output
	err := cmd.Run()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("dsh is not on PATH; install DeepSeek Harness first")
	} else if err != nil {
		return fmt.Errorf("dsh plugin %s: %w", verb, err)
	}
	return nil
}
