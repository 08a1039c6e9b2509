package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
)

// A language is a value of HTML's lang attribute.
type language string

const (
	english language = "en"
	chinese language = "zh-Hans"
)

// A phrase is English text that a catalogue translates. It may hold fmt verbs.
type phrase string

// A catalogue maps phrases to their translations. English has an empty one.
type catalogue map[string]string

func catalogues() map[language]catalogue {
	var zh catalogue
	data, err := files.ReadFile("zh.json")
	if err := cmp.Or(err, json.Unmarshal(data, &zh)); err != nil {
		panic(err) // the file is built in
	}
	return map[language]catalogue{english: nil, chinese: zh}
}

func (c catalogue) translate(text any, args ...any) string {
	format := cmp.Or(c[sprint(text)], sprint(text))
	if len(args) == 0 {
		return format
	}
	return fmt.Sprintf(format, args...)
}

const languageCookie = "handoff_lang"

// chooseLanguage goes by the link that was just followed, then by an earlier
// choice, then by the browser's first preference.
func chooseLanguage(w http.ResponseWriter, r *http.Request) language {
	wanted, chosen := r.Header.Get("Accept-Language"), r.URL.Query().Get("lang")
	if cookie, err := r.Cookie(languageCookie); err == nil {
		wanted = cookie.Value
	}
	l := english
	if strings.HasPrefix(strings.ToLower(cmp.Or(chosen, wanted)), "zh") {
		l = chinese
	}
	if chosen != "" {
		const year = 365 * 24 * 60 * 60
		http.SetCookie(w, &http.Cookie{Name: languageCookie, Value: string(l), Path: "/", MaxAge: year, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	}
	return l
}
