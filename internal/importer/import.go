package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/store"
)

// An Importer copies files into a store.
type Importer struct {
	Store *store.Store
	// Workspace, if not empty, is that of every new session. Otherwise a session
	// has the directory that its file names, or the current one.
	Workspace string
	// AnyProject is set if the files come from all projects. A session whose file
	// names no directory then has the file's own folder, not the current one.
	AnyProject bool
	// Progress is called after each batch of a file's events is stored.
	Progress func(path string, done, total int)
	// Done is called with the result of each file.
	Done func(Result)
}

// A Result is what became of one file.
type Result struct {
	Path string
	// Left counts the files that are still to come.
	Left int
	// Session is the one that holds the file's events. It is zero if Err is set,
	// and for a file in a folder that holds no conversation.
	Session store.Session
	// Events counts the file's events, and Added those that were new to the store.
	Events, Added int
	Warnings      []string
	// Err names the file.
	Err error
}

var errEmpty = errors.New("it holds no messages")

// Import copies the files, and those in the folders. A file that fails does not stop the others:
// its error is in its Result. Call the store's CatchUp afterwards to complete the search index.
func (im *Importer) Import(ctx context.Context, paths []string) error {
	grown, stop := indexMeanwhile(ctx, im.Store)
	defer stop()
	var children []store.Session
	candidates := find(paths)
	for i, c := range candidates {
		r := Result{Path: c.path, Left: len(candidates) - i - 1, Err: c.err}
		var described store.Session
		if r.Err == nil {
			described, r.Err = im.importFile(ctx, &r, grown)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if !c.named && (errors.Is(r.Err, errUnrelated) || errors.Is(r.Err, errForeign) || errors.Is(r.Err, errEmpty)) {
			if errors.Is(r.Err, errGarbled) || errors.Is(r.Err, errForeign) {
				r.Warnings = append(r.Warnings, r.Err.Error())
			}
			r.Err = nil
		}
		if described.Parent != "" {
			// Its other fields may share the memory of a whole record.
			children = append(children, store.Session{ID: described.ID, Parent: described.Parent, Relation: described.Relation})
		}
		im.Done(r)
	}
	// A parent's file may come after its child's.
	for _, child := range children {
		if err := im.Store.Adopt(ctx, child.ID, child.Parent, child.Relation); err != nil {
			return err
		}
	}
	return nil
}

// indexMeanwhile updates the search index each time that the log grows.
func indexMeanwhile(ctx context.Context, st *store.Store) (grown, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	behind := make(chan struct{}, 1)
	var indexing sync.WaitGroup
	indexing.Go(func() {
		for range behind {
			_ = st.CatchUp(ctx) // the caller's final CatchUp reports any fault
		}
	})
	grown = func() {
		select {
		case behind <- struct{}{}:
		default:
		}
	}
	return grown, func() {
		cancel()
		close(behind)
		indexing.Wait()
	}
}

// importFile fills in r, and returns the session as the file describes it. It
// stores nothing until it has read all, so that a damaged file leaves nothing behind.
func (im *Importer) importFile(ctx context.Context, r *Result, grown func()) (store.Session, error) {
	f, err := open(r.Path)
	if err != nil {
		return store.Session{}, err
	}
	defer f.close()
	t, replay, err := f.validate(ctx)
	if err != nil {
		return store.Session{}, err
	}
	if r.Warnings = t.warnings; t.events == 0 {
		return store.Session{}, fmt.Errorf("%s: %w", f.path, errEmpty)
	}
	described := im.describe(t)
	m := &merge{
		store: im.Store, described: described, id: described.ID,
		envelope: store.Envelope{Dialect: t.dialect.Name(), Body: t.envelope()},
		progress: func(done int) {
			grown()
			im.Progress(f.path, done, t.events)
		},
	}
	if m.redactions, err = im.Store.Redactions(ctx); err != nil {
		return store.Session{}, err
	}
	if err := replay(func(e *conversation.Event) error { return m.take(ctx, e) }); err != nil {
		return store.Session{}, err
	}
	if r.Session, err = m.finish(ctx); err != nil {
		return store.Session{}, fmt.Errorf("%s: %w", f.path, err)
	}
	if m.id != described.ID && m.created {
		t.warnf("it differs from session %s, which is kept; this version is session %s", described.ID, m.id)
	}
	if im.Workspace != "" && r.Session.Workspace != described.Workspace {
		t.warnf("session %s stays in workspace %s; delete it first to import it into another", m.id, r.Session.Workspace)
	}
	r.Events, r.Added, r.Warnings = t.events, m.added, t.warnings
	described.ID = m.id
	return described, nil
}

// describe fills in what a file does not say of its session. A missing id is derived from the
// file's name and first message, so that moving or compressing the file does not change it.
func (im *Importer) describe(t *transcript) store.Session {
	s := t.session
	unnamed := "."
	if im.AnyProject {
		unnamed = filepath.Dir(t.file.path)
	}
	s.Workspace = store.Workspace(cmp.Or(im.Workspace, s.Workspace, unnamed))
	if s.Agent == "" {
		s.Agent = agentAt(t.file.path)
	}
	if s.ID == "" {
		name := extension.ReplaceAllString(filepath.Base(t.file.path), "")
		s.ID = deriveID(strings.ToLower(name), string(t.firstHash[:]), store.Workspace(im.Workspace))
	}
	return s
}
