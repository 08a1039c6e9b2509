package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
)

// mayMount is set in a test process that has a mount namespace of its own.
const mayMount = "HANDOFF_TEST_MAY_MOUNT"

// onSmallDisk runs a test with its data folder on a file system of 16 MB, which only a copy of this
// process can see.
func onSmallDisk(t *testing.T, test func(s *stage)) {
	const unable = "cannot mount a file system here"
	if os.Getenv(mayMount) != "" {
		s := newStage(t)
		s.check(os.Mkdir(s.data(), 0o700))
		if err := syscall.Mount("tmpfs", s.data(), "tmpfs", 0, "size=16m"); err != nil {
			t.Skip(unable, err)
		}
		t.Cleanup(func() { s.check(syscall.Unmount(s.data(), syscall.MNT_DETACH)) })
		test(s)
		return
	}
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", "^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mayMount+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if cmd.Process == nil || strings.Contains(string(output), unable) {
		t.Skip(unable, err)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// fillDisk takes all the room that is left.
func (s *stage) fillDisk() {
	f, err := os.OpenFile(filepath.Join(s.data(), "filler"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	s.check(err)
	defer f.Close()
	if _, err := f.Write(make([]byte, 16<<20)); !errors.Is(err, syscall.ENOSPC) {
		s.Fatalf("filling the disk: %v", err)
	}
}

func TestDeleteAndPruneOnAFullDisk(t *testing.T) {
	onSmallDisk(t, func(s *stage) {
		s.check(smallArchive.write(s.Context(), s.data()))
		s.fillDisk()
		_, stderr := s.exits(1, "serve", "--listen", "127.0.0.1:0")
		s.contains(stderr, "the disk is full", "`handoff prune")
		_, stderr = s.exits(1, "backup", ".handoff/saved")
		s.contains(stderr, "no room for .handoff/saved")
		for _, command := range []string{"backup saved", "export old-0", "repair", "delete old-0 old-2", "prune --older-than 30d"} {
			s.fillDisk()
			s.exits(0, strings.Fields(command)...)
		}
		s.wantNowhere(s.data(), oldSecret[3:])
		s.wantCensus(smallArchive, s.data(), 0)
	})
}

func TestDeleteOnAFullDiskWhileAllIsInTheWriteAheadLog(t *testing.T) {
	onSmallDisk(t, func(s *stage) {
		gone, kept := s.agent(fake.Chat, oldSecret), s.agent(fake.Chat, firstPrompt)
		gone.URL, _ = s.start(s.gateway())
		kept.URL = gone.URL
		gone.steps(2)
		kept.steps(2)
		s.write("long.json", `[{"role":"user","content":"`+strings.Repeat("plank ", 300_000)+`"}]`)
		s.exits(0, "import", "long.json")
		s.fillDisk()
		s.exits(0, "delete", gone.session())
		s.wantNowhere(s.data(), oldSecret[3:])
		kept.steps(2)
		kept.checkExport(1)
	})
}

func TestAReadOnlyStoreCanBeRead(t *testing.T) {
	onSmallDisk(t, func(s *stage) {
		a := s.agent(fake.Chat, firstPrompt)
		url, kill := s.start(s.gateway())
		a.URL = url
		a.steps(4)
		kill() // which leaves the session in the write-ahead log
		s.check(syscall.Mount("", s.data(), "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
		for _, command := range []string{"serve --listen 127.0.0.1:0", "delete last"} {
			_, stderr := s.exits(1, strings.Fields(command)...)
			s.contains(stderr, "read-only", "--data")
		}
		_, stderr := s.exits(1, "backup", ".handoff/saved")
		s.contains(stderr, "cannot create a file in .handoff: read-only file system")
		for _, command := range []string{"sessions", "search roses"} {
			stdout, _ := s.exits(0, strings.Fields(command)...)
			s.contains(stdout, a.session())
		}
		a.checkExport(1)
		s.exits(0, "backup", "saved")
	})
}
