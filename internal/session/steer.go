package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/document"
	"github.com/handoff/handoff/internal/store"
	"github.com/handoff/handoff/internal/tokens"
)

// A Refusal says why a directive was not taken. Nothing has changed.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, a ...any) error { return Refusal(fmt.Sprintf(format, a...)) }

// The refusals that have no particulars.
const (
	ErrNoHandoff Refusal = "the session has had no handoff yet"
	ErrConflict  Refusal = "conflict: the summary has changed since it was read"
	ErrNoUndo    Refusal = "there is no summary or edit left to take back"
	ErrEmptyPin  Refusal = "there is no text to pin"
	ErrEmptyEdit Refusal = "the sections are all empty; undo takes a summary back"
	ErrNotText   Refusal = "the text is not UTF-8"
)

// CheckFocus refuses a focus that a summary's instruction could not hold whole.
func CheckFocus(focus string) error {
	if size := tokens.Estimate(focus); size > document.MaxFocus {
		return refuse("the focus takes %d tokens, but may take only %d; shorten it, or pin the text", size, document.MaxFocus)
	}
	return nil
}

// budget is that of the session's next request, or of the smallest window if none is known.
func (s *Stored) budget() compact.Budget {
	in := s.in
	if cp := in.Surface.Checkpoint(); cp != nil {
		in.Window = cmp.Or(in.Window, cp.Window)
	}
	if in.Window == 0 {
		return compact.NewBudget(in.Policy, compact.Limits{Window: tokens.SmallestWindow})
	}
	return in.Budget()
}

// Pin adds a pin to the session, unless it has that text already.
func (s *Stored) Pin(ctx context.Context, text string) (conversation.Pin, error) {
	return s.pin(ctx, conversation.Pin{Text: text}, s.in.Pins)
}

// PinWorkspace adds a pin to a workspace, if it fits the workspace's latest session.
func PinWorkspace(ctx context.Context, st *store.Store, cfg *config.Config, workspace, text string) (conversation.Pin, error) {
	s := &Stored{store: st, in: compact.Input{Policy: cfg.Compaction.Base}}
	sessions, err := st.SessionsIn(ctx, workspace)
	if i := slices.IndexFunc(sessions, func(s store.Session) bool { return s.Relation != store.Side }); i >= 0 {
		s, err = Load(ctx, st, cfg, sessions[i].ID, 0)
	}
	if err != nil {
		return conversation.Pin{}, err
	}
	all, err := st.Pins(ctx)
	if err != nil {
		return conversation.Pin{}, err
	}
	var others []conversation.Pin
	for _, pin := range all {
		if pin.Workspace == workspace || slices.Contains(s.in.Pins, pin.Pin) {
			others = append(others, pin.Pin)
		}
	}
	return s.pin(ctx, conversation.Pin{Text: text, Workspace: workspace}, others)
}

func (s *Stored) pin(ctx context.Context, pin conversation.Pin, others []conversation.Pin) (conversation.Pin, error) {
	pin.Text = strings.TrimSpace(strings.ReplaceAll(pin.Text, "\r\n", "\n"))
	same := slices.IndexFunc(others, func(other conversation.Pin) bool {
		return other.Text == pin.Text && (pin.Workspace == "" || other.Workspace != "")
	})
	size, used := s.in.Meter.Tokens(document.PinSize(pin)), s.in.Meter.Tokens(document.PinSize(others...))
	switch b := s.budget(); {
	case pin.Text == "":
		return pin, ErrEmptyPin
	case !utf8.ValidString(pin.Text):
		return pin, ErrNotText
	case same >= 0:
		return others[same], nil
	case size+used > b.Pins:
		return pin, refuse("the pin takes %d tokens and other pins take %d, but pins may take only %d in a window of %d; shorten it, or unpin another",
			size, used, b.Pins, b.Window)
	}
	return s.store.Pin(ctx, s.id, pin)
}

// A Draft is the sections in force, for a person to edit.
type Draft struct {
	Text string
	// Version changes whenever the sections do.
	Version string
}

// Draft returns the sections in force.
func (s *Stored) Draft() (Draft, error) { return DraftOf(s.in.Surface, s.in.Directives) }

// DraftOf returns the sections in force on a surface.
func DraftOf(surface conversation.Surface, d conversation.Directives) (Draft, error) {
	cp := surface.Checkpoint()
	if cp == nil {
		return Draft{}, ErrNoHandoff
	}
	now := d.InForce(cp)
	sum := sha256.Sum256(fmt.Append(nil, now))
	return Draft{cmp.Or(now.Summary, document.Summary{}.String()), fmt.Sprintf("%x", sum[:8])}, nil
}

// Edit replaces the sections with a draft, whose version may be unknown. Its text may be a whole handoff.
func (s *Stored) Edit(ctx context.Context, edited Draft) error {
	draft, err := s.Draft()
	if err != nil {
		return err
	}
	now := s.in.InForce(s.in.Surface.Checkpoint())
	reach, dated := document.Reach(edited.Text)
	summary, err := document.Read(edited.Text)
	next := conversation.Sections{Summary: summary.String(), Through: now.Through}
	if now.Summary == "" { // the person's sections are the first to tell of what is shadowed
		next.Through = s.in.Surface.Handoff().Replaces.Last
	}
	switch size, b := s.in.Meter.Tokens(tokens.Estimate(next.Summary)), s.budget(); {
	case !utf8.ValidString(edited.Text):
		return ErrNotText
	case err != nil:
		return Refusal(err.Error())
	case summary.Empty():
		return ErrEmptyEdit
	case next == now:
		return nil
	case dated && reach != now.Through || edited.Version != "" && edited.Version != draft.Version:
		return ErrConflict
	case size > b.Edit:
		return refuse("the sections take %d tokens, but may take only %d in a window of %d", size, b.Edit, b.Window)
	}
	return s.amend(ctx, conversation.Amendment{Sections: next})
}

// Undo takes the newest summary or edit back, and returns the sections that are then in
// force. Asked is the seq of the message that asks, or 0: to repeat one undoes no more.
func (s *Stored) Undo(ctx context.Context, asked conversation.Seq) (conversation.Sections, error) {
	if last := s.in.Amendment; asked != 0 && last.Asked == asked {
		return last.Sections, nil
	}
	if s.in.Surface.Checkpoint() == nil {
		return conversation.Sections{}, ErrNoHandoff
	}
	amendments, err := s.store.Amendments(ctx, s.id)
	if err != nil {
		return conversation.Sections{}, err
	}
	versions := conversation.Versions(s.events, amendments)
	if len(versions) < 2 {
		return conversation.Sections{}, ErrNoUndo
	}
	back := versions[len(versions)-2]
	return back, s.amend(ctx, conversation.Amendment{Undo: true, Sections: back, Asked: asked})
}

func (s *Stored) amend(ctx context.Context, a conversation.Amendment) error {
	a.N = s.in.Amendment.N + 1
	err := s.store.Amend(ctx, s.id, a)
	if errors.Is(err, store.ErrStale) {
		return ErrConflict
	}
	return err
}
