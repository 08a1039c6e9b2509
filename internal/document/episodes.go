package document

import (
	"path"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/tokens"
)

// An episode is a call that failed or checked something, or a turn of the
// person's, who may have tried the work themselves. Its texts are folded.
type episode struct {
	failed, checked bool
	// names are the call's program and files.
	names []string
	// own is the call and what it printed, or the person's words.
	own string
	// around is what the model did just before, and said of it.
	around string
}

// episodeTokens bounds what an episode takes from any one message.
const episodeTokens = 300

// readEpisodes finds the episodes among consecutive events.
func readEpisodes(events []*conversation.Event, tags clients.Tags) (episodes []episode) {
	const remembered = 4
	var (
		reader   = clients.Reader{Tags: tags}
		lately   []string // the model's last remarks and calls
		answered int      // episodes that a reply has followed
	)
	for _, e := range events {
		facts := readFacts(&reader, e)
		if e.Role == conversation.Assistant {
			remark := fold(tokens.Head(e.Text, episodeTokens))
			for ; answered < len(episodes); answered++ {
				episodes[answered].around += "\n" + remark
			}
			if remark != "" {
				lately = append(lately, remark)
			}
		}
		for _, action := range facts.Started {
			lately = append(lately, fold(action.Brief))
		}
		lately = lately[max(0, len(lately)-remembered):]
		for _, action := range facts.Settled {
			if p := callEpisode(action, e.Text); p.failed || p.checked {
				p.around = strings.Join(lately, "\n")
				episodes = append(episodes, p)
			}
		}
		if facts.Words != "" {
			episodes = append(episodes, episode{own: fold(tokens.Head(facts.Words, episodeTokens)), around: strings.Join(lately, "\n")})
		}
	}
	return episodes
}

func callEpisode(a *clients.Action, result string) episode {
	p := episode{failed: a.Outcome == clients.Failed || a.Outcome == clients.Refused}
	onlyFiles := a.Program == "" && a.Telling == "" && len(a.Files) > 0
	p.checked = a.Outcome != clients.Refused && (a.Command != "" && !onlyFiles || len(a.Files) == 0 && a.Todos == nil)
	if !p.failed && !p.checked {
		return p
	}
	printed := a.Telling + "\n" + Source{}.Text(result, episodeTokens)
	if !p.failed && !onlyFiles {
		// Many results have no status, and a pipe hides one.
		errors, _ := findErrors(printed, extent{0, len(printed)})
		p.failed = len(errors) > 0
	}
	p.own, p.names = fold(a.Brief+"\n"+a.Command+"\n"+printed), []string{fold(a.Program)}
	for _, file := range a.Files {
		p.names = append(p.names, fold(path.Base(file.Path)))
	}
	return p
}

// supports reports whether a bullet of Failed Attempts or Verification is about the episode.
func (p episode) supports(section Section, bullet string) bool {
	bullet = fold(bullet)
	switch {
	case !p.failed && !p.checked:
		// Code cannot tell a complaint from thanks, so the bullet must draw on the person's words.
		return overlap(bullet, p.own) > 0 && overlap(bullet, p.own+p.around) >= 0.5
	case section == FailedAttempts && !p.failed, section == Verification && !p.checked:
		return false
	}
	named := slices.ContainsFunc(p.names, func(name string) bool { return showsPath(bullet, name, nil, nil) })
	return named || overlap(bullet, p.own+p.around) >= 1.0/3
}

// overlap returns the share of a bullet's words whose first letters are in text. Both are folded.
func overlap(bullet, text string) float64 {
	const letters = 4 // so that "tests" finds "test"
	words, shared := stems(bullet), 0
	for _, word := range words {
		if start := []rune(word); strings.Contains(text, string(start[:min(len(start), letters)])) {
			shared++
		}
	}
	return float64(shared) / float64(max(1, len(words)))
}
