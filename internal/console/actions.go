package console

import (
	"errors"
	"mime"
	"net/http"

	"github.com/handoff/handoff/internal/export"
	"github.com/handoff/handoff/internal/session"
	"github.com/handoff/handoff/internal/store"
)

var errNotOurs = &refusal{http.StatusConflict, phrase("Only a session of the gateway or of DSH can be compacted from here.")}

func (c *Console) compactNow(w http.ResponseWriter, r *http.Request) error {
	s, err := c.Store.Session(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if !s.Compactable() {
		return errNotOurs
	}
	if err := r.ParseForm(); err != nil {
		return errTooLong
	}
	focus := r.PostFormValue("focus")
	if refused, ok := errors.AsType[session.Refusal](session.CheckFocus(focus)); ok {
		return c.renderSteering(w, r, http.StatusUnprocessableEntity, steerPage{Refusal: refused, Focus: focus})
	}
	if err := c.Store.RequestCompaction(r.Context(), s.ID, focus); err != nil {
		return err
	}
	http.Redirect(w, r, sessionPath(s.ID, "overview"), http.StatusSeeOther)
	return nil
}

// delete succeeds if the session is gone already, as after a double click.
func (c *Console) delete(w http.ResponseWriter, r *http.Request) error {
	if err := c.Store.Delete(r.Context(), r.PathValue("id")); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
	return nil
}

func (c *Console) export(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	body, err := export.Session(r.Context(), c.Store, id)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": id + ".json"}))
	_, _ = w.Write(body) // the browser has left
	return nil
}

// continuation serves the prompt for a fresh agent. It calls no model.
func (c *Console) continuation(w http.ResponseWriter, r *http.Request) error {
	ctx, id := r.Context(), r.PathValue("id")
	in, err := session.LoadBrief(ctx, c.Store, id)
	if err != nil {
		return err
	}
	in.Reason = "manual"
	brief, err := c.Settings.Config().Relay.Brief(ctx, in)
	if err != nil {
		return err
	}
	writeText(w, brief.Prompt)
	return nil
}
