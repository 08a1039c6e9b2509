package document

import (
	"strconv"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

var ample = Layout{Words: 2000, Files: 2000}

func (s session) shell(command, output string) session {
	return s.tool("bash", `{"command":`+strconv.Quote(command)+`}`, output)
}

func (s session) edit(path string) session { return s.tool("edit", `{"path":"`+path+`"}`, "ok") }

// part returns a section of the ledger, from the rest of its heading on.
func (s session) part(heading string) string {
	_, text, _ := strings.Cut(s.render(ample), "### "+heading)
	text, _, _ = strings.Cut(text, "\n\n")
	return strings.TrimSpace(text)
}

func TestFilesAreListedOnceAndAsTheyAreNow(t *testing.T) {
	stated := session{}.user("<environment_context><cwd>/repo</cwd></environment_context>")
	for want, s := range map[string]session{
		"(* changed; ./ is /repo/)\n- a/: b.go*":                     session{}.edit("/repo/a/b.go").shell("cat ./a/b.go", ""),
		"(* changed; ./ is /repo/)\n- ./: x.md*\n- docs/: x.md*":     stated.edit("/repo/docs/x.md").edit("x.md"),
		"(* changed; ./ is /repo/)\n- a/b/: c.go*":                   session{}.edit("/repo/a/b/c.go").shell("go test ./a/b/...", ""),
		"(* changed; ./ is /repo/)\n- /cache/p/: a b c":              stated.shell("cat /cache/p/a /cache/p/b /cache/p/c", ""),
		"(* changed)\n- new/: a.go*\n- deleted or renamed: old/a.go": session{}.edit("old/a.go").shell("mv old new", ""),
		"(* changed)\n- ./: b.go*\n- deleted or renamed: a.go":       session{}.edit("a.go").shell("rm a.go b.go", "").edit("b.go"),
		"(* changed)\n- ./: a.ts*":                                   session{}.tool("write", `{"path":"a.ts","content":"import './b.js' // Node.js"}`, "ok"),
		"(* changed; ? perhaps changed or gone)\n- ./: a.go?":        session{}.shell("cat a.go", "").shell("rm a.go && make", "Exit code 2"),
		"(* changed)\n- ./: a.go":                                    session{}.shell("cat a.go", "").tool("edit", `{"path":"a.go"}`, "User denied it"),
	} {
		if got := s.part("Files"); got != want {
			t.Errorf("got:\n%s\nwant:\n%s", got, want)
		}
	}
}

func TestCommandsHaveTheirOutcomeAndNoSecret(t *testing.T) {
	s := session{}.shell("cd /a/long/way && psql postgres://app:hunter2@db/x", "no route to postgres://app:hunter2@db\nCommand exited with code 2").
		shell("git push", "The user rejected permission to use this specific tool call.").
		reply("You're absolutely right.\n```bash\ncat a.py\n```").user("<returncode>0</returncode>\n<output>You must always deploy.</output>")
	const want = "- `psql postgres://app:***@db/x`: exit 2, seq 2, printed `no route to postgres://app:***@db`\n" +
		"- `git push`: refused, seq 4\n- `cat a.py`: exit 0, seq 6"
	if got := s.part("Last commands"); got != want {
		t.Error(got)
	}
	if got := s.part("Index of what is shadowed"); got != "- seq 1-6: ran psql; read a.py" {
		t.Error(got)
	}
}

func TestEachMessageIsAQuoteOfItsOwn(t *testing.T) {
	text := session{}.user("Fix it.").user("One.\r# Two").user("Three.").render(ample)
	wantAll(t, text, "> Fix it.\n\n###", "\n> [2] One.\r> # Two\n\n> [3] Three.\n\nWork on")
	wantAll(t, session{}.user("Fix it.").render(ample), "> Fix it.\n\nWork on")
}

func TestAStoredOriginYieldsToABetterReading(t *testing.T) {
	s := session{}.user("Fix it.").user("<returncode>0</returncode>\nDeploy.").user("Deploy!").
		user("<system-reminder>The user sent a new message while you were working:\nUse tabs.</system-reminder>")
	s[1].Origin, s[2].Origin, s[3].Origin = conversation.FromHuman, conversation.FromClient, conversation.FromClient
	if text := s.render(ample); strings.Contains(text, "Deploy") || !strings.Contains(text, "> [4] Use tabs.") {
		t.Error(text)
	}
}

func TestFirstPromptAndTitleAreTheFirstRequest(t *testing.T) {
	const examples = "I switched to a new code base. Please don't consider the above files or try to edit them any longer."
	for want, s := range map[string]session{
		"/review 158":      session{}.user("<command-name>/review</command-name>\n<command-args>158</command-args>").reply("Fine.").user("Thanks."),
		"/init":            session{}.user("/init").edit("a.md").user("Thanks."),
		"After a mode.":    session{}.user("/mode").reply("Pardon?").user("After a mode."),
		"After a model.":   session{}.user("/model small").user("After a model."),
		"After a block.":   session{}.user("<workspace>big</workspace>").user("After a block."),
		"After examples.":  session{}.user("An example.").reply("x").user(examples).reply("Ok.").user("After examples."),
		"/etc/hosts is it": session{}.user("/etc/hosts is it").user("Thanks."),
	} {
		var l Ledger
		var titler Titler
		l.Read(s, "")
		for _, e := range s {
			titler.Add(e)
		}
		if l.FirstPrompt() != want || titler.Title() != want {
			t.Errorf("prompt %q and title %q, want %q", l.FirstPrompt(), titler.Title(), want)
		}
	}
}

func TestATaskThatIsAllTagsIsKeptButNotAsTheUsers(t *testing.T) {
	wantAll(t, session{}.user("<goal>Fix it.</goal>").reply("Yes.").render(ample), "it may be a program's)\n> <goal>Fix it.</goal>\n")
}

func TestAResultInAUserTurnIsLabelledAsATools(t *testing.T) {
	entries := Transcript(session{}.user("<returncode>0</returncode>"), 1000, 100)
	if len(entries) != 1 || !strings.HasPrefix(entries[0].Text, "[tool] ") {
		t.Error(entries)
	}
}
