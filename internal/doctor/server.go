package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/upstream"
)

// refusal returns the HTTP status of a server's own error.
func refusal(err error) (status int, ok bool) {
	if r := route.AsRefusal(err); r != nil {
		return r.Status, true
	}
	probe, ok := errors.AsType[upstream.StatusError](err)
	return int(probe), ok
}

// checkServer judges a survey that was made with a key, and ended in err.
func (p Patient) checkServer(s upstream.Survey, k key, err error) Finding {
	const check = "server"
	status, refused := refusal(err)
	switch {
	case refusesKey(status):
		return k.refused(check, status)
	case status == http.StatusServiceUnavailable:
		return Finding{check, Fail, fmt.Sprintf("%s is not ready (HTTP %d)", p.Server, status), "Wait until it has loaded its model."}
	case refused:
		return Finding{check, Warn, fmt.Sprintf("%s will not list its models (HTTP %d)", p.Server, status), "Check the URL, and the server's log."}
	case errors.Is(err, context.DeadlineExceeded):
		return Finding{check, Fail, fmt.Sprintf("%s did not answer in time", p.Server), "Check that the server is running, and that the URL is right."}
	case err != nil:
		return Finding{check, Fail, err.Error(), "Start the server, or correct its URL."}
	}
	f := passed(check, "%s at %s", cmp.Or(s.Kind, "a server"), p.Server)
	if p.Found {
		f.Detail += ", found on a usual port"
	}
	if k.value() != "" {
		f.Detail += ", with the key in $" + string(k)
	}
	return f
}

// isEmpty reports whether a server of a kind that lists its models has none.
func isEmpty(s upstream.Survey) bool { return s.Kind != "" && len(s.Models) == 0 }

func checkModel(s upstream.Survey) Finding {
	const check = "model"
	listed := "the server lists " + cmp.Or(some(s.Models), "none")
	switch {
	case s.Model == "" && isEmpty(s):
		return Finding{check, Fail, s.Kind + " has no model", "Download or load one there."}
	case s.Model == "":
		return Finding{check, Warn, "none is chosen; " + listed, "Give --model NAME, so that its window, dialects and cache can be checked."}
	case s.Unlisted && s.Strict:
		return Finding{check, Fail, s.Model + " is not listed; " + listed, "Give --model one of the server's names, or add the model to the server."}
	case s.Unlisted:
		return Finding{check, Warn, s.Model + " is not listed; " + listed, "The server may answer with another model: give --model one of its names."}
	case len(s.Models) == 1:
		return passed(check, "%s, the server's only one", s.Model)
	}
	return passed(check, "%s; %s", s.Model, listed)
}

func (p Patient) checkWindow(w upstream.Window) Finding {
	const check = "window"
	switch {
	case w.Tokens == 0:
		return Finding{check, Warn, "the server does not report it", "Give --window, or Handoff will learn it from the first overflow."}
	case w.Tokens < leastWindow:
		return Finding{check, Fail, describe(w) + ", but an agent needs at least 8k", p.enlarge(w)}
	}
	return passed(check, "%d tokens, from %s", w.Tokens, w.Source)
}

// checkSmallestWindow judges a window by what the agent needed when it was last tested.
func (p Patient) checkSmallestWindow(name string, a agent, w upstream.Window) Finding {
	const check = "agent"
	if w.Tokens < a.smallestWindow/1024*1000 { // 16,000 passes for 16k
		return Finding{check, Fail, fmt.Sprintf("%s, but %s needs at least %dk", describe(w), name, a.smallestWindow>>10), p.enlarge(w)}
	}
	return passed(check, "%s needs a window of at least %dk", name, a.smallestWindow>>10)
}

// unloaded is the finding for a window that cannot be known yet. The servers
// that load on demand often do so with a small one.
func unloaded(s upstream.Survey, name string, a agent) Finding {
	return Finding{
		"window", Warn,
		fmt.Sprintf("%s has not loaded %s, so its window is not known yet; %s needs at least %dk", s.Kind, s.Model, name, a.smallestWindow>>10),
		fmt.Sprintf("`handoff doctor -- %s` loads the model and checks it.", name),
	}
}

func describe(w upstream.Window) string {
	return fmt.Sprintf("the window is %d tokens (%s)", w.Tokens, w.Source)
}

// enlarge returns the remedy for a window that is too small.
func (p Patient) enlarge(w upstream.Window) string {
	if w.Given() {
		return "Raise the " + w.Source + ", if the server allows more. " + p.Server.Remedy()
	}
	return p.Server.Remedy()
}
