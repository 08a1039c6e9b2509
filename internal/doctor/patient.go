package doctor

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/upstream"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const (
	glanceTimeout = 2 * time.Second
	surveyTimeout = 15 * time.Second
)

// A Patient is a server, and what is to be run on it.
type Patient struct {
	Config *config.Config
	Server *route.Upstream
	// Found is set if the server was found by [Locate].
	Found bool
	// Model and Agent, a program with its arguments, may be empty.
	Model string
	Agent []string
}

// Glance makes the checks that need no model and no agent to be started, in two
// seconds at most. It returns what the server said, and the problems.
func (p Patient) Glance(ctx context.Context) (upstream.Survey, Report) {
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	k := p.key(false)
	survey, err := p.survey(ctx, k, glanceTimeout)
	var report Report
	if status, refused := refusal(err); !refused || !refusesKey(status) || k != "" { // else the client may bring a key
		report = append(report, p.checkServer(survey, k, err))
	}
	if err == nil && (survey.Model != "" || isEmpty(survey)) {
		report = append(report, checkModel(survey))
	}
	name, a, known := p.agent()
	if err == nil && survey.Model != "" {
		survey.Window = p.foresee(ctx, k, survey.Model, survey.Window, cmp.Or(a.fixedIn(survey.Window.Tokens), someFirstRequest))
	}
	switch {
	case survey.Window.Tokens > 0 && known:
		report = append(report, p.checkSmallestWindow(name, a, survey.Window))
	case survey.Window.Tokens > 0:
		report = append(report, p.checkWindow(survey.Window))
	case survey.Asleep && !survey.Unlisted && known:
		report = append(report, unloaded(survey, name, a))
	}
	return survey, report.Problems()
}

// Examine makes every check of the server and the agent. It has the server load
// the model and answer a few short prompts, and may start the agent.
func (p Patient) Examine(ctx context.Context) Report {
	k := p.key(true)
	survey, err := p.survey(ctx, k, surveyTimeout)
	report := Report{p.checkServer(survey, k, err)}
	if !report.Failed() {
		report = append(report, checkModel(survey))
	}
	if report.Failed() {
		return report
	}

	e := examination{Patient: p, key: k, model: survey.Model, window: survey.Window}
	var trials Report
	if e.model != "" {
		trials = e.tryModel(ctx) // first, as some servers load a model only for a request
		e.window = p.Server.Window(ctx, e.model, k.header(p.dialect()))
	}
	window := p.checkWindow(e.window)
	if raised := p.foresee(ctx, k, e.model, e.window, e.window.Tokens); e.window.Tokens > 0 && raised.Tokens > max(e.window.Tokens, leastWindow) {
		window = passed(window.Check, "%d tokens, from %s; Handoff raises it for an agent that it leaves too little room", e.window.Tokens, e.window.Source)
	}
	var agent Report
	if len(p.Agent) > 0 {
		agent = e.checkAgent(ctx)
	}
	if judged := slices.ContainsFunc(agent, func(f Finding) bool { return f.Status != Warn }); judged && window.Status == Fail {
		window.Status = Warn // the agent's own needs decide
	}
	if e.model != "" || e.window.Tokens > 0 {
		report = append(report, window)
	}
	return slices.Concat(report, trials, agent)
}

// An examination is what [Patient.Examine] has found out so far.
type examination struct {
	Patient
	key    key
	model  string
	window upstream.Window
	// missing holds the names of the dialects that the server did not answer in.
	missing []string
}

func (p Patient) survey(ctx context.Context, k key, timeout time.Duration) (upstream.Survey, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return p.Server.Survey(ctx, p.Model, k.header(p.dialect()))
}

// foresee returns the window for a fixed prompt, which on Ollama may be larger than w.
func (p Patient) foresee(ctx context.Context, k key, model string, w upstream.Window, fixed int) upstream.Window {
	return p.Server.Foresee(ctx, model, k.header(p.dialect()), w, fixed)
}

// dialect returns the one that the agent is expected to speak.
func (p Patient) dialect() wire.Dialect {
	_, a, known := p.agent()
	if !known && p.Server.URL("/").Hostname() == anthropicHost {
		a.dialect = config.DialectMessages
	}
	if d, err := dialects.Named(a.dialect); err == nil {
		return d
	}
	return p.Server.Dialect
}
