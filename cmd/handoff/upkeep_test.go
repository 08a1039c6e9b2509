//go:build unix

package main

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
	fake "github.com/handoff/handoff/internal/testkit/fakemodel"
	"github.com/handoff/handoff/internal/wire/chat"
	"github.com/handoff/handoff/internal/wire/dialects"
)

// oldSecret is in every old session of an archive, and in no recent one.
const oldSecret = "sk-ocelot7Qm2Xv9Lr4Tb8Wn"

// An archive is a generated store. Its sessions are by turns a year old and recent: old-0, recent-1 and so on.
type archive struct{ sessions, events, eventBytes int }

var smallArchive = archive{sessions: 12, events: 40, eventBytes: 6000}

func (archive) id(n int) string { return fmt.Sprint([]string{"old-", "recent-"}[n%2], n) }

// write fills a data folder, and indexes it.
func (a archive) write(ctx context.Context, dir string) error {
	st, err := store.Open(ctx, dir, dialects.Read)
	if err != nil {
		return err
	}
	defer st.Close()
	random := rand.New(rand.NewPCG(1, 2))
	words := rand.NewZipf(random, 1.2, 2, 50_000)
	for n := range a.sessions {
		used := time.Now().AddDate(n%2-1, 0, 0)
		change := store.Change{Create: &store.Session{ID: a.id(n), Source: store.SourceImport, Created: used}}
		for seq := range a.events {
			var text []byte
			if n%2 == 0 && seq%10 == 0 {
				text = []byte(oldSecret)
			}
			for size := random.IntN(2 * a.eventBytes); len(text) <= size; {
				text = fmt.Appendf(text, " word%x", words.Uint64())
			}
			e := conversation.NewEvent(conversation.KindMessage, chat.Dialect{}.Write(conversation.Content{Role: conversation.User, Text: string(text)}))
			e.Time, change.Events = used, append(change.Events, e)
		}
		new(conversation.Log).Number(change.Events...)
		if err := st.Append(ctx, a.id(n), change); err != nil {
			return err
		}
	}
	return st.CatchUp(ctx)
}

// census checks that the store in dir is sound and can be indexed, and that each of its sessions has
// all the events of an archive's. It counts the old ones and the recent ones.
func (sh *shell) census(a archive, dir string) (old, recent int) {
	sh.Helper()
	_, err := store.Inspect(sh.Context(), dir)
	sh.check(err)
	st, err := store.Open(sh.Context(), dir, dialects.Read)
	sh.check(err)
	defer st.Close()
	sh.check(st.CatchUp(sh.Context()))
	ids, err := st.SessionIDs(sh.Context())
	sh.check(err)
	for _, id := range ids {
		switch {
		case strings.HasPrefix(id, "old-"):
			old++
		case strings.HasPrefix(id, "recent-"):
			recent++
		default:
			continue
		}
		if events, err := st.Events(sh.Context(), id); err != nil || len(events) != a.events {
			sh.Errorf("session %s has %d events of %d: %v", id, len(events), a.events, err)
		}
	}
	return old, recent
}

// wantCensus checks that so many old sessions are left, and all the recent ones.
func (sh *shell) wantCensus(a archive, dir string, wantOld int) {
	sh.Helper()
	wantRecent := a.sessions / 2
	if old, recent := sh.census(a, dir); old != wantOld || recent != wantRecent {
		sh.Errorf("%d old and %d recent sessions, want %d and %d", old, recent, wantOld, wantRecent)
	}
}

// wantNowhere checks that no file in dir has a text, in any letter case.
func (sh *shell) wantNowhere(dir, text string) {
	sh.Helper()
	files, err := os.ReadDir(dir)
	sh.check(err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if sh.check(err); bytes.Contains(bytes.ToLower(data), []byte(strings.ToLower(text))) {
			sh.Errorf("%s still has %q", file.Name(), text)
		}
	}
}

// spoil overwrites a page of the log in dir: the one that a query of dbstat names.
func (sh *shell) spoil(dir, clauses string) {
	sh.Helper()
	path := filepath.Join(dir, "handoff.db")
	db, err := sql.Open("sqlite", path)
	sh.check(err)
	var page int64
	sh.check(db.QueryRow("SELECT pageno FROM dbstat " + clauses).Scan(&page))
	sh.check(db.Close()) // which empties the write-ahead log
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	sh.check(err)
	_, err = f.WriteAt(bytes.Repeat([]byte("spoilt!!"), 512), (page-1)*4096)
	sh.check(err)
	sh.check(f.Close())
}

// A killing is a command that is killed at random moments, each time in a fresh home with smallArchive in data/.
type killing struct {
	args  []string
	stdin string
	// prepare, if set, changes the home that each run starts from.
	prepare func(sh *shell)
	// killed checks what a kill has left, before the command is run again. Finished checks the result of that.
	killed, finished func(sh *shell, data string)
}

var killings = map[string]killing{
	"prune": {
		args: []string{"prune", "--older-than", "30d"},
		killed: func(sh *shell, data string) {
			if _, recent := sh.census(smallArchive, data); recent != 6 {
				sh.Errorf("%d recent sessions are left", recent)
			}
		},
		finished: func(sh *shell, data string) {
			sh.wantNowhere(data, oldSecret[3:])
			sh.wantCensus(smallArchive, data, 0)
		},
	},
	"redact": {
		args:   []string{"redact"},
		stdin:  oldSecret,
		killed: func(sh *shell, data string) { sh.wantCensus(smallArchive, data, 6) },
		finished: func(sh *shell, data string) {
			sh.wantNowhere(data, oldSecret[3:])
			sh.wantCensus(smallArchive, data, 6)
		},
	},
	"backup": {
		args: []string{"backup", "copy/handoff.db"},
		prepare: func(sh *shell) {
			sh.check(os.Mkdir(filepath.Join(sh.home, "copy"), 0o700))
		},
		killed: func(sh *shell, data string) {
			sh.wantCensus(smallArchive, data, 6)
			if dir := filepath.Join(sh.home, "copy"); store.Exists(dir) {
				sh.wantCensus(smallArchive, dir, 6)
				sh.check(os.Remove(filepath.Join(dir, "handoff.db")))
			}
		},
		finished: func(sh *shell, _ string) {
			if drafts, _ := filepath.Glob(filepath.Join(sh.home, "copy", "*partial*")); drafts != nil {
				sh.Errorf("left behind: %q", drafts)
			}
			sh.wantCensus(smallArchive, filepath.Join(sh.home, "copy"), 6)
		},
	},
	"restore": {
		args: []string{"restore", "--force", "backup"},
		prepare: func(sh *shell) {
			sh.exits(0, "backup", "backup")
			sh.exits(0, "prune", "--older-than", "30d")
		},
		killed: func(sh *shell, data string) {
			if old, recent := sh.census(smallArchive, data); old != 0 && old != 6 || recent != 6 {
				sh.Errorf("neither store is there: %d old and %d recent sessions", old, recent)
			}
		},
		finished: func(sh *shell, data string) { sh.wantCensus(smallArchive, data, 6) },
	},
	"repair": {
		args: []string{"repair"},
		prepare: func(sh *shell) {
			sh.spoil(filepath.Join(sh.home, "data"), "WHERE name = 'events' AND path = '/'")
		},
		killed:   func(*shell, string) {}, // it may still be damaged
		finished: func(sh *shell, data string) { sh.wantCensus(smallArchive, data, 6) },
	},
}

func TestUpkeepKilledAtRandomMoments(t *testing.T) {
	const kills = 6
	for name, k := range killings {
		t.Run(name, func(t *testing.T) {
			first, random := newShell(t), rand.New(rand.NewPCG(1, 2))
			first.env = []string{"HANDOFF_HOME=data"}
			first.check(smallArchive.write(t.Context(), filepath.Join(first.home, "data")))
			if k.prepare != nil {
				k.prepare(first)
			}
			var whole time.Duration // the first run is not killed, and shows how long one takes
			for n := range 1 + kills {
				sh := &shell{T: t, home: t.TempDir(), env: first.env}
				data := filepath.Join(sh.home, "data")
				sh.check(os.CopyFS(sh.home, os.DirFS(first.home)))
				if n > 0 {
					cmd := sh.command(k.args...)
					cmd.Stdin = strings.NewReader(k.stdin)
					sh.check(cmd.Start())
					time.Sleep(time.Duration((float64(n-1) + random.Float64()) / kills * float64(whole)))
					_, _ = cmd.Process.Kill(), cmd.Wait() // it may have ended
					k.killed(sh, data)
				}
				cmd, began := sh.command(k.args...), time.Now()
				cmd.Stdin = strings.NewReader(k.stdin)
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("after kill %d: %v\n%s", n, err, output)
				} else if n == 0 {
					whole = time.Since(began)
				}
				k.finished(sh, data)
			}
		})
	}
}

func TestPrune(t *testing.T) {
	s := newStage(t)
	s.check(smallArchive.write(t.Context(), s.data()))
	for args, want := range map[string]string{
		"prune": "give --older-than", "prune --older-than 30": "such as", "prune --older-than 0d": "such as",
		"prune --older-than 6M": "months", "prune --older-than 12m": "months",
	} {
		_, stderr := s.exits(1, strings.Fields(args)...)
		s.contains(stderr, want)
	}
	listed, _ := s.exits(0, "prune", "--older-than", "30d", "--dry-run")
	s.wantCensus(smallArchive, s.data(), 6)
	size := store.Bytes(s.data())
	if erased, _ := s.exits(0, "prune", "--older-than", "30d"); erased != listed || strings.Count(erased, "old-") != 6 {
		t.Errorf("the dry run listed:\n%s\nand then went:\n%s", listed, erased)
	}
	s.wantCensus(smallArchive, s.data(), 0)
	if now := store.Bytes(s.data()); now > size*6/10 {
		t.Errorf("half of %d bytes were pruned, and %d are left", size, now)
	}
}

func TestAGatewayAppliesRetention(t *testing.T) {
	s := newStage(t)
	s.check(smallArchive.write(t.Context(), s.data()))
	s.write(".handoff/config.yaml", "retention: {maxAge: 30d}")
	s.startLogged(s.gateway()).await("removed the sessions past retention.maxAge")
	s.wantCensus(smallArchive, s.data(), 0)
	s.write(".handoff/config.yaml", "retention: {maxAge: 6m}")
	_, stderr := s.exits(1, "config")
	s.contains(stderr, "months")
}

func TestBackupAndRestoreBesideAGateway(t *testing.T) {
	s := newStage(t)
	a := s.agent(fake.Chat, firstPrompt)
	a.URL, _ = s.start(s.gateway())
	a.steps(6)
	s.exits(0, "backup", "saved")
	exported, _ := s.exits(0, "export", a.session())
	s.exits(0, "restore", "saved", "--data", "elsewhere")
	if restored, _ := s.exits(0, "export", a.session(), "--data", "elsewhere"); restored != exported {
		t.Errorf("restored:\n%s\nwant:\n%s", restored, exported)
	}
	a.steps(4)
	_, stderr := s.exits(1, "restore", "saved")
	s.contains(stderr, "--force")
	_, stderr = s.exits(0, "restore", "saved", "--force")
	s.contains(stderr, "redact it again")
	a.steps(2) // the client sends again what the backup lacks
	a.checkExport(1)
}

func TestDeleteSeveralAndTheirForks(t *testing.T) {
	s := newStage(t)
	s.check(smallArchive.write(t.Context(), s.data()))
	a := s.agent(fake.Chat, firstPrompt)
	a.URL, _ = s.start(s.gateway())
	for _, wood := range []string{"oak", "elm"} {
		a.steps(4)
		a.History = a.History[:len(a.History)-4]
		a.Say("Use " + wood + " instead.")
	}
	a.steps(1)
	_, stderr := s.exits(1, "delete", "old-0", "absent")
	s.contains(stderr, "nothing was deleted")
	s.wantCensus(smallArchive, s.data(), 6)

	_, stderr = s.exits(0, "delete", "--forks", "old-0", a.sessions[0], "old-2", "old-0")
	if len(a.sessions) != 3 || strings.Count(stderr, "Deleted session") != 5 || strings.Contains(stderr, "keeps a copy") {
		t.Errorf("of %q:\n%s", a.sessions, stderr)
	}
	s.wantCensus(smallArchive, s.data(), 4)
	s.wantNowhere(s.data(), "roses")
}

func TestAConversationOutlivesADamagedPage(t *testing.T) {
	for name, c := range map[string]struct {
		page, logged string
		mostSessions int
	}{
		"old events":   {"name = 'events' AND pagetype = 'leaf' ORDER BY path LIMIT 1 OFFSET 1", "goes on in a new session", 2},
		"last events":  {"name = 'events' AND pagetype = 'leaf' ORDER BY path DESC", "the store is repaired", 2},
		"sessions":     {"name = 'sessions'", "the store is repaired", 2},
		"prefix index": {"name = 'events_by_anchor'", "the store is repaired", 1},
		"redactions":   {"name = 'redactions'", "redact them again", 1},
		"requests":     {"name = 'requests'", "goes on in a new session", 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			a := s.agent(fake.Chat, firstPrompt)
			url, kill := s.start(s.gateway())
			a.URL = url
			a.steps(16)
			kill()
			s.spoil(s.data(), "WHERE "+c.page)
			gateway := s.startLogged(s.gateway())
			a.URL = gateway.url
			if a.steps(6); t.Failed() {
				return
			}
			gateway.await(c.logged)
			a.checkExport(min(len(a.sessions), c.mostSessions))
			s.exits(0, "repair")
			a.steps(2)
			a.checkExport(min(len(a.sessions), c.mostSessions))
			if kept, _ := filepath.Glob(filepath.Join(s.data(), "*.damaged-*")); len(kept) != 1 {
				t.Errorf("kept: %q", kept)
			}
			s.exits(0, "search", "roses")
			if listed, _ := s.exits(0, "sessions"); !slices.Contains(strings.Fields(listed), a.session()) {
				t.Errorf("not listed:\n%s", listed)
			}
		})
	}
}

func TestAFolderDeletedUnderAGateway(t *testing.T) {
	s := newStage(t)
	a, gateway := s.agent(fake.Chat, firstPrompt), s.startLogged(s.gateway())
	a.URL = gateway.url
	a.steps(4)
	s.check(os.RemoveAll(s.data()))
	a.steps(4)
	gateway.await("the store was deleted or moved")
	a.checkExport(2)
}

func TestATruncatedStoreNamesItsRemedy(t *testing.T) {
	s := newStage(t)
	s.check(smallArchive.write(t.Context(), s.data()))
	s.check(os.Truncate(filepath.Join(s.data(), "handoff.db"), 2<<20))
	for _, args := range [][]string{{"sessions"}, {"serve", "--listen", "127.0.0.1:0"}, {"backup", "saved"}} {
		_, stderr := s.exits(1, args...)
		s.contains(stderr, "truncated", "`handoff repair`")
	}
	_, stderr := s.exits(0, "repair")
	s.contains(stderr, "The damaged file is kept as")
	exported, _ := s.exits(0, "export", "old-0")
	s.contains(exported, oldSecret)
	for _, command := range []string{"delete old-0", "prune --older-than 30d"} {
		_, stderr = s.exits(0, strings.Fields(command)...)
		s.contains(stderr, "handoff.db.damaged-", "may still hold")
	}
}

func TestAStoreTruncatedToNothingIsNotTakenForANewOne(t *testing.T) {
	s, path := newStage(t), filepath.Join(".handoff", "handoff.db")
	s.check(smallArchive.write(t.Context(), s.data()))
	s.exits(0, "backup", "saved")
	s.write(path, "")
	for _, command := range []string{"sessions", "repair", "backup again"} {
		_, stderr := s.exits(1, strings.Fields(command)...)
		s.contains(stderr, "truncated to nothing", "`handoff restore`")
	}
	s.exits(0, "restore", "saved")
	s.wantCensus(smallArchive, s.data(), 6)
	s.check(os.Remove(filepath.Join(s.home, path)))
	s.exits(0, "sessions")
}
