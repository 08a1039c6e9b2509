// Package bundle packs the DSH bundle with prebuilt binaries, and installs it
// through DSH's own command.
package bundle

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"github.com/handoff/handoff/dsh"
)

// A Binary is a handoff executable, and the platform it was built for in Go's words.
type Binary struct{ OS, Arch, Path string }

// Running returns the binary of this process.
func Running() (Binary, error) {
	path, err := os.Executable()
	return Binary{runtime.GOOS, runtime.GOARCH, path}, err
}

// place returns where the bundle looks for a binary: under Node's names for the platform.
func (b Binary) place() (string, error) {
	system := map[string]string{"linux": "linux", "darwin": "darwin", "freebsd": "freebsd", "windows": "win32"}[b.OS]
	arch := map[string]string{"amd64": "x64", "arm64": "arm64"}[b.Arch]
	if system == "" || arch == "" {
		return "", fmt.Errorf("the bundle has no place for a %s/%s binary: use linux, darwin, freebsd or windows, with amd64 or arm64", b.OS, b.Arch)
	}
	place := "bin/" + system + "-" + arch + "/handoff"
	if b.OS == "windows" {
		place += ".exe"
	}
	return place, nil
}

// Pack writes the bundle as an npm tarball, with licence notices for the binaries
// if there are any. The same input gives the same bytes.
func Pack(w io.Writer, notices []byte, binaries ...Binary) error {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // the level is valid
	archive := tar.NewWriter(zipped)
	add := func(name string, mode int64, data []byte) error {
		header := &tar.Header{Name: "package/" + name, Mode: mode, Size: int64(len(data)), ModTime: time.Unix(0, 0)}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err := archive.Write(data)
		return err
	}
	err := fs.WalkDir(dsh.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := dsh.Files.ReadFile(name)
		return errors.Join(err, add(name, 0o644, data))
	})
	if err == nil && notices != nil {
		err = add("NOTICES.txt", 0o644, notices)
	}
	if err != nil {
		return err
	}
	for _, b := range binaries {
		place, err := b.place()
		if err != nil {
			return err
		}
		data, err := os.ReadFile(b.Path)
		if err != nil {
			return err
		}
		if err := add(place, 0o755, data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}
