package doctor

import (
	"github.com/handoff/handoff/internal/config"
	"github.com/handoff/handoff/internal/launch"
)

// leastWindow is the smallest window that Handoff is made for: 8k, however it is rounded.
const leastWindow = 8000

// someFirstRequest stands for the fixed prompt of an agent that is not known.
const someFirstRequest = leastWindow

// greeting is the prompt of an agent that is started to be measured.
const greeting = "Hello from handoff doctor"

// An agent is what is known of a program before it has run.
type agent struct {
	dialect string
	// These are from the table in docs/agents.md. The first request is shortened in the smallest window.
	firstRequest, shortened, smallestWindow int
	// unattended makes the agent send one prompt with no terminal, and save no
	// session. It is nil for an agent that cannot, which is never started.
	unattended []string
	// diverted names the variables that must point to a scratch folder for that.
	diverted []string
}

var agents = map[string]agent{
	"aider": {dialect: config.DialectChat, firstRequest: 4000, shortened: 4000, smallestWindow: 16 << 10},
	"cline": {dialect: config.DialectChat, firstRequest: 7400, shortened: 5500, smallestWindow: 8 << 10},
	"mini":  {dialect: config.DialectChat, firstRequest: 1500, shortened: 1300, smallestWindow: 8 << 10},
	"claude": {
		dialect: config.DialectMessages, firstRequest: 14900, shortened: 8400, smallestWindow: 12 << 10,
		unattended: []string{"--no-session-persistence", "--print", greeting},
	},
	"codex": {
		dialect: config.DialectResponses, firstRequest: 11600, shortened: 8700, smallestWindow: 12 << 10,
		unattended: []string{"exec", "--ephemeral", "--skip-git-repo-check", greeting},
	},
	"opencode": {
		dialect: config.DialectChat, firstRequest: 9500, shortened: 5100, smallestWindow: 8 << 10,
		unattended: []string{"run", greeting}, diverted: []string{"XDG_DATA_HOME", "XDG_STATE_HOME"},
	},
	"pi": {
		dialect: config.DialectChat, firstRequest: 2200, shortened: 2000, smallestWindow: 8 << 10,
		unattended: []string{"--no-session", "--print", greeting},
	},
	"qwen": {
		dialect: config.DialectChat, firstRequest: 16700, shortened: 10500, smallestWindow: 12 << 10,
		unattended: []string{"--chat-recording=false", greeting},
	},
}

// fixedIn returns about how much of a window the agent's fixed prompt takes.
// Tools are shortened to leave half of it, as far as they can be.
func (a agent) fixedIn(window int) int {
	return min(a.firstRequest, max(a.shortened, window/2))
}

// agent returns what is known of the patient's agent, if it has one.
func (p Patient) agent() (name string, a agent, known bool) {
	if len(p.Agent) == 0 {
		return "", agent{}, false
	}
	name = launch.Name(p.Agent[0])
	a, known = agents[name]
	return name, a, known
}
