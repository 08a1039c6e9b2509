package console

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

type steerPage struct {
	heading
	Pins []conversation.Pin
	// InForce is nil if the session has had no handoff of ours.
	InForce *session.Draft
	// Pending is set if the handoff has yet to obey a directive.
	Pending bool
	// Refusal, if set, is why the form that was sent changed nothing. Pin, Sections or Focus is what it held.
	Refusal              session.Refusal
	Pin, Sections, Focus string
}

// Conflict reports whether the sections changed while the person was writing others.
func (p steerPage) Conflict() bool { return p.Refusal == session.ErrConflict && p.Sections != "" }

func (c *Console) steering(w http.ResponseWriter, r *http.Request) error {
	return c.renderSteering(w, r, http.StatusOK, steerPage{})
}

func (c *Console) renderSteering(w http.ResponseWriter, r *http.Request, status int, p steerPage) (err error) {
	if p.heading, err = c.heading(r); err != nil {
		return err
	}
	directives, err := c.Store.Directives(r.Context(), p.ID)
	if err != nil {
		return err
	}
	surface, err := c.Store.SurfacePage(r.Context(), p.ID, 0, 1)
	if err != nil {
		return err
	}
	if draft, err := session.DraftOf(surface, directives); err == nil {
		p.InForce = &draft
	}
	p.Pins, p.Pending = directives.Pins, directives.Outdate(surface)
	return c.render(w, r, status, "steer", p)
}

// steer carries out a directive. If it is refused, the page keeps what was typed.
func (c *Console) steer(w http.ResponseWriter, r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return errTooLong
	}
	err := c.direct(r)
	if refused, ok := errors.AsType[session.Refusal](err); ok {
		status := http.StatusUnprocessableEntity
		if refused == session.ErrConflict {
			status = http.StatusConflict
		}
		return c.renderSteering(w, r, status, steerPage{Refusal: refused, Pin: r.PostFormValue("pin"), Sections: r.PostFormValue("sections")})
	} else if err != nil {
		return err
	}
	http.Redirect(w, r, sessionPath(r.PathValue("id"), "steer"), http.StatusSeeOther)
	return nil
}

func (c *Console) direct(r *http.Request) error {
	ctx, cfg, form := r.Context(), c.Settings.Config(), r.PostForm
	info, err := c.Store.Session(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	s, err := session.Load(ctx, c.Store, cfg, info.ID, 0)
	if err != nil {
		return err
	}
	switch form.Get("do") {
	case "pin":
		_, err = s.Pin(ctx, form.Get("pin"))
	case "pin-workspace":
		_, err = session.PinWorkspace(ctx, c.Store, cfg, info.Workspace, form.Get("pin"))
	case "unpin":
		number, _ := strconv.ParseInt(form.Get("number"), 10, 64)
		if err = c.Store.Unpin(ctx, number); errors.Is(err, store.ErrNoPin) {
			return nil // it is gone already
		}
	case "edit":
		err = s.Edit(ctx, session.Draft{Text: form.Get("sections"), Version: form.Get("version")})
	case "undo":
		if draft, _ := s.Draft(); draft.Version != form.Get("version") {
			return session.ErrConflict
		}
		_, err = s.Undo(ctx, 0)
	default:
		err = errNoPage
	}
	return err
}
