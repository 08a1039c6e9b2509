package console

import (
	"bytes"
	"errors"
	"html/template"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/store"
)

// A handler answers a request, or returns an error before it has written anything.
type handler func(http.ResponseWriter, *http.Request) error

// A refusal is an error that is the request's own fault.
type refusal struct {
	status int
	text   phrase
}

func (r *refusal) Error() string { return string(r.text) }

var (
	errNoPage    = &refusal{http.StatusNotFound, phrase("There is no such page.")}
	errNoSession = &refusal{http.StatusNotFound, phrase("There is no such session. It may have been deleted.")}
	errReadOnly  = &refusal{http.StatusForbidden, phrase("The console is read-only, so nothing was changed.")}
	errTooLong   = &refusal{http.StatusRequestEntityTooLarge, phrase("That text is too long, so nothing was changed.")}
	errFault     = &refusal{http.StatusInternalServerError, phrase("Something went wrong.")}
)

const maxForm = 1 << 20

func (c *Console) handle(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		var err error = errReadOnly
		if !c.ReadOnly || r.Method != http.MethodPost {
			err = h(w, r)
		}
		if err == nil || r.Context().Err() != nil {
			return
		}
		if errors.Is(err, store.ErrNotFound) {
			err = errNoSession
		}
		var cause error
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			refused, cause = errFault, err
			c.Log.Error("console", "route", r.Pattern, "error", err) // not the URL: a query is conversation text
		}
		if err := c.render(w, r, refused.status, "error", map[string]any{"Text": refused.text, "Cause": cause}); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}

type pageKey struct {
	language language
	name     string
}

// templates are parsed on first use: most runs of the gateway show no page.
var templates = sync.OnceValue(func() map[pageKey]*template.Template {
	pages := map[pageKey]*template.Template{}
	for l, words := range catalogues() {
		base := template.Must(template.New("layout.html").Funcs(templateFuncs(words)).ParseFS(files, "templates/layout.html", "templates/parts.html"))
		for _, name := range []string{"sessions", "overview", "transcript", "context", "steer", "budget", "search", "error"} {
			pages[pageKey{l, name}] = template.Must(template.Must(base.Clone()).ParseFS(files, "templates/"+name+".html"))
		}
	}
	return pages
})

// A frame is what every template gets.
type frame struct {
	Name     string
	Language language
	Settings config.State
	ReadOnly bool
	Page     any

	url *url.URL
}

// With returns the page's own address with one parameter changed.
func (f frame) With(key string, value any) string {
	query := maps.Clone(f.url.Query())
	query.Del("lang")
	query.Del("saved")
	query.Set(key, sprint(value))
	return "?" + query.Encode()
}

func (c *Console) render(w http.ResponseWriter, r *http.Request, status int, name string, page any) error {
	f := frame{Name: name, Language: chooseLanguage(w, r), Settings: c.Settings.State(), ReadOnly: c.ReadOnly, Page: page, url: r.URL}
	var body bytes.Buffer
	if err := templates()[pageKey{f.Language, name}].Execute(&body, f); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the browser has left
	return nil
}

// A pager is one page of a list that starts with the newest.
type pager struct {
	// Key is the page number's parameter.
	Key           string
	Number, Pages int
	// The page holds the items from first up to end, counted from the newest.
	first, end int
}

// newPager reads the page number, and uses the nearest valid one if it is missing or out of range.
func newPager(r *http.Request, key string, items, size int) pager {
	n, _ := strconv.Atoi(r.FormValue(key))
	pages := max(1, (items+size-1)/size)
	n = min(max(n, 1), pages)
	return pager{key, n, pages, (n - 1) * size, min(n*size, items)}
}
