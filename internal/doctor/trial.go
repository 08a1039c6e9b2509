package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/handoff/handoff/internal/compact"
	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/route"
	"github.com/handoff/handoff/internal/tokens"
	"github.com/handoff/handoff/internal/wire"
	"github.com/handoff/handoff/internal/wire/dialects"
)

const (
	trialTimeout = 2 * time.Minute // the model may have to be loaded
	trialOutput  = 16              // the least that OpenAI accepts
	cachedPrompt = 1500            // hosted services cache no prompt under 1,024 tokens
	question     = "Reply with the word OK."
)

// tryModel sends the model a short prompt in each dialect, and then tests the
// cache in one that it answered in.
func (e *examination) tryModel(ctx context.Context) Report {
	const check = "dialects"
	all := dialects.All()
	first := slices.IndexFunc(all, func(d wire.Dialect) bool { return d.Name() == e.dialect().Name() })
	var (
		spoken   []wire.Dialect
		outcomes []string
		failure  error // in the dialect that is expected
	)
	for i, d := range slices.Concat(all[first:], all[:first]) {
		_, err := e.ask(ctx, d, question)
		if i == 0 {
			failure = err
		}
		switch {
		case err == nil && e.target(d, d.Blank(e.model)).Translated():
			spoken, outcomes = append(spoken, d), append(outcomes, d.Name()+" (translated)")
		case err == nil:
			spoken, outcomes = append(spoken, d), append(outcomes, d.Name())
		case errors.Is(err, context.DeadlineExceeded) && i == 0:
			return Report{{check, Fail, fmt.Sprintf("%s did not answer within %v", e.model, trialTimeout), "See the server's log: it may be busy, or still loading the model."}}
		default:
			e.missing = append(e.missing, d.Name())
			outcomes = append(outcomes, fmt.Sprintf("not %s (%s)", d.Name(), reason(err)))
		}
	}
	detail := strings.Join(outcomes, ", ")
	switch status, _ := refusal(failure); {
	case len(spoken) > 0:
		return Report{passed(check, "%s", detail), e.checkCache(ctx, spoken[0])}
	case refusesKey(status):
		return Report{e.key.refused(check, status)}
	}
	return Report{{check, Fail, "the model answered no request: " + detail, "Check the URL and the model's name, and see the server's log."}}
}

// reason names a failure without the server's words, which may quote a key.
func reason(err error) string {
	if status, ok := refusal(err); ok && status != http.StatusOK {
		return fmt.Sprintf("HTTP %d", status)
	}
	return "no valid reply"
}

// checkCache sends a prompt and then one that extends it, as an agent's next turn would.
func (e *examination) checkCache(ctx context.Context, d wire.Dialect) Finding {
	const check, filler = "cache", "This line is only here to be read a second time.\n"
	size := cachedPrompt
	if window := e.Server.Window(ctx, e.model, e.key.header(d)).Tokens; window > 0 {
		size = min(size, window/4)
	}
	prompt := rand.Text() + "\n" + strings.Repeat(filler, size/tokens.Estimate(filler)) + question
	first, err := e.ask(ctx, d, prompt)
	var second compact.Usage
	if err == nil {
		second, err = e.ask(ctx, d, prompt, "OK", question)
	}
	switch {
	case err != nil:
		return Finding{check, Warn, "it could not be tested: " + reason(err), "See the server's log."}
	case first.Prompt == 0:
		return Finding{check, Warn, "the server reports no usage", e.Server.CacheRemedy()}
	case second.Cached < first.Prompt/2:
		return Finding{check, Warn, fmt.Sprintf("the server reports %d of a repeated %d tokens as cached", second.Cached, first.Prompt), e.Server.CacheRemedy()}
	}
	return passed(check, "reused: %d of the next prompt's %d tokens", second.Cached, second.Prompt)
}

// ask sends the model a conversation, in which the user and it take turns.
func (e *examination) ask(ctx context.Context, d wire.Dialect, texts ...string) (compact.Usage, error) {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	out := wire.Outgoing{OutputCap: trialOutput}
	roles := [...]conversation.Role{conversation.User, conversation.Assistant}
	for i, text := range texts {
		out.Messages = append(out.Messages, d.Write(conversation.Content{Role: roles[i%2], Text: text}))
	}
	t := e.target(d, d.Blank(e.model))
	round, err := t.Send(ctx, out, func(resp *http.Response) (wire.Round, error) {
		return wire.ReadRound(resp, d.NewAnswer(t.Request, nil), wire.Limit{}, func(string) {})
	})
	if err == nil && !round.Complete {
		err = errors.New("the reply is incomplete")
	}
	return round.Usage, err
}

func (e *examination) target(d wire.Dialect, r *wire.Request) route.Target {
	return route.Target{Upstream: e.Server, Dialect: d, Path: d.Path(), Header: e.key.header(d), Request: r}
}
