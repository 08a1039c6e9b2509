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
	// firstRequest and smallestWindow are those of the table in docs/agents.md.
	firstRequest, smallestWindow int
	// unattended makes the agent send one prompt with no terminal, and save no
	// session. It is nil for an agent that cannot, which is never started.
	unattended []string
	// diverted names the variables that must point to a scratch folder for that.
	diverted []string
}

var agents = map[string]agent{
	"aider": {dialect: config.DialectChat, firstRequest: 4000, smallestWindow: 16 << 10},
	"cline": {dialect: config.DialectChat, firstRequest: 7200, smallestWindow: 12 << 10},
	"mini":  {dialect: config.DialectChat, firstRequest: 1300, smallestWindow: 8 << 10},
	"claude": {
		dialect: config.DialectMessages, firstRequest: 14800, smallestWindow: 20 << 10,
		unattended: []string{"--no-session-persistence", "--print", greeting},
	},
	"codex": {
		dialect: config.DialectResponses, firstRequest: 11600, smallestWindow: 16 << 10,
		unattended: []string{"exec", "--ephemeral", "--skip-git-repo-check", greeting},
	},
	"opencode": {
		dialect: config.DialectChat, firstRequest: 9500, smallestWindow: 16 << 10,
		unattended: []string{"run", greeting}, diverted: []string{"XDG_DATA_HOME", "XDG_STATE_HOME"},
	},
	"pi": {
		dialect: config.DialectChat, firstRequest: 2200, smallestWindow: 8 << 10,
		unattended: []string{"--no-session", "--print", greeting},
	},
	"qwen": {
		dialect: config.DialectChat, firstRequest: 16200, smallestWindow: 20 << 10,
		unattended: []string{"--chat-recording=false", greeting},
	},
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
