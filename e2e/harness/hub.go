package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/handoff/handoff/e2e/tinymodel"
)

// FetchSmolLM returns the files of [SmolLM]'s model, from $HF_ENDPOINT if that is set. It
// keeps them in $HANDOFF_CI_CACHE, or else in the user's cache folder. Call it once before
// [RunIsolated], which leaves no way to download them.
func FetchSmolLM(ctx context.Context) (fs.FS, error) {
	const repository = "HuggingFaceTB/SmolLM2-135M-Instruct"
	cache := os.Getenv("HANDOFF_CI_CACHE")
	if cache == "" {
		users, err := os.UserCacheDir()
		if err != nil {
			return nil, err
		}
		cache = filepath.Join(users, "handoff-ci")
	}
	dir := filepath.Join(cache, "models", repository)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	hub := strings.TrimSuffix(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	for _, name := range tinymodel.Sources {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if err := fetch(ctx, hub+"/"+repository+"/resolve/main/"+name, path); err != nil {
			return nil, fmt.Errorf("download %s of %s: %w", name, repository, err)
		}
	}
	return os.DirFS(dir), nil
}

// fetch leaves either the whole file at path, or none.
func fetch(ctx context.Context, url, path string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("status %s", resp.Status)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	_, err = io.Copy(partial, resp.Body)
	if err := cmp.Or(err, partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
