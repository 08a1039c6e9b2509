package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/config"
)

type budgetPage struct {
	Form, Defaults budgetForm
	// RetainRatio is set if the file gives the tail as a share of the window.
	RetainRatio float64
	Path        string
	Policies    []override

	Models        []model
	Model         model
	Window, Fixed input
	// Division is nil if the fields do not make a budget.
	Division *division

	Saved, Conflict bool
	// Fault is why the fields cannot be saved, though each is valid.
	Fault error

	// wanted is the budget that the browser sent, if that is valid.
	wanted *config.Budget
}

// budget shows the settings in force, or a preview of those in the form.
func (c *Console) budget(w http.ResponseWriter, r *http.Request) error {
	p, err := c.budgetPage(r)
	if err != nil {
		return err
	}
	p.Saved = r.Form.Has("saved")
	return c.render(w, r, http.StatusOK, "budget", p)
}

func (c *Console) saveBudget(w http.ResponseWriter, r *http.Request) error {
	p, err := c.budgetPage(r)
	if err != nil {
		return err
	}
	if p.wanted == nil {
		return c.render(w, r, http.StatusUnprocessableEntity, "budget", p)
	}
	switch p.Fault = c.Settings.Save(p.Form.Version, *p.wanted); {
	case errors.Is(p.Fault, config.ErrConflict):
		p.Conflict, p.Fault = true, nil
		return c.render(w, r, http.StatusConflict, "budget", p)
	case p.Fault != nil:
		return c.render(w, r, http.StatusUnprocessableEntity, "budget", p)
	}
	view := url.Values{"saved": {"1"}, "model": {p.Model.String()}, p.Window.Name: {p.Window.Value}, p.Fixed.Name: {p.Fixed.Value}}
	http.Redirect(w, r, "/console/budget?"+view.Encode(), http.StatusSeeOther)
	return nil
}

var errBadForm = &refusal{http.StatusBadRequest, phrase("The form could not be read.")}

func (c *Console) budgetPage(r *http.Request) (p budgetPage, err error) {
	if r.ParseForm() != nil {
		return p, errBadForm
	}
	state := c.Settings.State()
	cfg := state.Config
	p = budgetPage{
		Defaults:    formOf(config.BudgetOf(compact.DefaultPolicy()), ""),
		RetainRatio: cfg.Compaction.Base.RetainRatio, Path: c.Settings.Path(), Policies: overrides(cfg),
	}
	if p.Models, err = c.models(r.Context(), cfg); err != nil {
		return p, err
	}
	p.chooseModel(r.Form)

	inForce := config.BudgetOf(cfg.Compaction.Base)
	if p.RetainRatio > 0 {
		inForce.RetainTokens = int(p.RetainRatio * float64(p.Model.Window))
	}
	p.Form = formOf(inForce, state.Version)
	if r.Method == http.MethodPost || r.Form.Has("version") {
		wanted, valid := p.Form.fill(r.Form)
		if !valid {
			return p, nil
		}
		p.wanted = &wanted
		if cfg, p.Fault = c.Settings.Preview(wanted); p.Fault != nil {
			return p, nil //nolint:nilerr // the page shows the fault
		}
	}
	if p.Window.Problem+p.Fixed.Problem == "" {
		p.Division = divide(compact.NewBudget(cfg.Policy(p.Model.Provider, p.Model.Model), p.Model.Limits))
	}
	return p, nil
}

// chooseModel picks the model to show, with any sizes that were typed in place of its own.
func (p *budgetPage) chooseModel(values url.Values) {
	p.Model = model{Limits: compact.Limits{Window: exampleWindow}}
	i := slices.IndexFunc(p.Models, func(m model) bool { return m.String() == values.Get("model") })
	if i >= 0 || len(p.Models) > 0 && !values.Has("model") {
		p.Model = p.Models[max(i, 0)]
	}
	p.Window = input{Name: "window", Value: cmp.Or(values.Get("window"), strconv.Itoa(p.Model.Window))}
	p.Fixed = input{Name: "fixed", Value: cmp.Or(values.Get("fixed"), strconv.Itoa(p.Model.Fixed))}
	p.Model.Window, p.Model.Fixed = p.Window.tokens(false), p.Fixed.tokens(true)
}

// An override is the keys that a model policy sets.
type override struct {
	modelName
	Settings []config.Setting
}

func overrides(cfg *config.Config) (all []override) {
	settings := cfg.Settings()
	for i, policy := range cfg.Compaction.ModelPolicies {
		o := override{modelName: modelName{policy.Provider, policy.Model}}
		for _, s := range settings {
			if key, ok := strings.CutPrefix(s.Key, fmt.Sprintf("compaction.modelPolicies[%d].", i)); ok && key != "provider" && key != "model" {
				s.Key = key
				o.Settings = append(o.Settings, s)
			}
		}
		all = append(all, o)
	}
	return all
}

// Override returns the chosen model's own policy, or nil.
func (p budgetPage) Override() *override {
	if i := slices.IndexFunc(p.Policies, func(o override) bool { return o.modelName == p.Model.modelName }); i >= 0 {
		return &p.Policies[i]
	}
	return nil
}

// A division is a window as it is just after a handoff, with every part at its limit.
type division struct {
	compact.Budget
	Parts    []part
	TriggerX share
	Cramped  bool
}

type part struct {
	Class      string
	Name, Note phrase
	Tokens     int
	X, Width   share
}

func divide(b compact.Budget) *division {
	ledger := b.Words + b.Files
	d := &division{Budget: b, TriggerX: min(100, shareOf(b.Trigger, b.Window)), Cramped: b.Room < compact.SmallRoom, Parts: []part{
		{Class: "fixed", Name: phrase("Fixed prompt"), Note: phrase("System text and tools"), Tokens: b.Fixed},
		{Class: "summary", Name: phrase("Handoff"), Note: phrase("The model's summary"), Tokens: b.Summary},
		{Class: "ledger", Name: phrase("Ledger"), Note: phrase("Your words and files, copied by code"), Tokens: ledger},
		{Class: "tail", Name: phrase("Tail"), Note: phrase("Recent messages, word for word"), Tokens: b.Tail},
		{Class: "free", Name: phrase("Free room"), Note: phrase("For working memory, new work and the reply"), Tokens: max(0, b.Room-b.Summary-ledger-b.Tail)},
	}}
	used := 0
	for i, p := range d.Parts {
		d.Parts[i].X, d.Parts[i].Width = shareOf(used, b.Window), shareOf(min(p.Tokens, max(0, b.Window-used)), b.Window)
		used += p.Tokens
	}
	return d
}
