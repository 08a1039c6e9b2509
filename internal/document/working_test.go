package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff/handoff/internal/conversation"
)

var roomy = Layout{Words: 500, Memory: Memory{Trail: 500, Plan: 500, Names: 2000, Text: 4000, Room: 1 << 40}}

// withTail renders the first n events, while the rest stay in view.
func (s session) withTail(n int) string {
	var l Ledger
	l.ReadAhead(s, "")
	l.Read(s[:n], "")
	layout := roomy
	layout.Memory.InView = s[n:]
	return l.Render(Summary{}, true, layout)
}

func (s session) bash(command, output string) session {
	return s.tool("exec_command", fmt.Sprintf(`{"cmd":%q}`, command), output)
}

func (s session) replace(file, old, now string) session {
	return s.tool("Edit", fmt.Sprintf(`{"file_path":%q,"old_string":%q,"new_string":%q}`, file, old, now), "ok")
}

const (
	jobFile = "/app/export/job.go"
	oldLine = "limit := rows(100)"
)

func jobRead() session {
	return session{}.user("Fix the export.").tool("Read", `{"file_path":"`+jobFile+`"}`, "1\tpackage exporting\n2\t"+oldLine+"\n")
}

// looksCurrent reports whether a handoff gives a line as a file's text, with no warning.
func looksCurrent(handoff, line string) bool {
	_, text, _ := strings.Cut(handoff, "### Text of the files")
	current := false
	for next := range strings.Lines(text) {
		if strings.Contains(next, "`, seq ") {
			current = !strings.Contains(next, "out of date")
		} else if current && strings.Contains(next, line) {
			return true
		}
	}
	return false
}

func TestAChangeByAnyRouteIsNoticed(t *testing.T) {
	if !looksCurrent(jobRead().bash("mv /app/a.go /app/b.go", "").render(roomy), oldLine) {
		t.Fatal("a change to other files put the text in doubt")
	}
	for name, s := range map[string]session{
		"a file is moved over it":    jobRead().bash("mv /tmp/new.go "+jobFile, ""),
		"its folder is moved":        jobRead().bash("mv export older", ""),
		"its folder is removed":      jobRead().bash("rm -rf export", ""),
		"a path from another folder": jobRead().replace("../export/job.go", "100", "200"),
		"a path from home":           jobRead().bash("sed -i s/100/200/ ~/export/job.go", ""),
		"Claude Code's subagent":     jobRead().tool("Agent", `{"description":"Mend","prompt":"Mend the limit."}`, "Done."),
		"Cline's subagent":           jobRead().tool("spawn_agent", `{"systemPrompt":"Be brief.","task":"Mend the limit."}`, "Done."),
		"Cline's teammate":           jobRead().tool("team_run_task", `{"agentId":"a","task":"Mend the limit."}`, "Done."),
	} {
		for _, shadowed := range []int{len(jobRead()), len(s)} {
			if looksCurrent(s.withTail(shadowed), oldLine) {
				t.Errorf("%s: with %d events shadowed, the old text looks current", name, shadowed)
			}
		}
	}
}

func TestWhatTheAgentWroteGoesStaleToo(t *testing.T) {
	const write = "cat > " + jobFile + " <<'EOF'\n" + oldLine + "\nEOF\n"
	start := func() session { return session{}.user("Fix the export.") }
	for name, s := range map[string]session{
		"formatted by the same command": start().bash(write+"gofmt -w .", ""),
		"part of a line, then all":      start().replace(jobFile, "x", oldLine).replace(jobFile, oldLine+" // at most", "limit := 0"),
		"edited while its command runs": start().bash(write+"go test ./...", "Process running with session ID 7\nOutput:\n").
			replace(jobFile, "100", "200").tool("write_stdin", `{"session_id":7}`, "Process exited with code 0\nOutput:\n"),
		"two matches that share a line": start().tool("Write", `{"file_path":"/a.go","content":"begin(\nend) begin(\nend) `+oldLine+`"}`, "ok").
			tool("Edit", `{"file_path":"/a.go","old_string":"begin(\nend)","new_string":"both()","replace_all":true}`, "ok"),
	} {
		stale := oldLine
		if strings.HasPrefix(name, "two") {
			stale = "end)"
		}
		if text := s.render(roomy); looksCurrent(text, stale) {
			t.Errorf("%s:\n%s", name, text)
		}
	}
}

func TestAnEditIsNotMissedInALongStretch(t *testing.T) {
	s := jobRead().replace(jobFile, "100", "200")
	for range workingEvents {
		s = s.user("And?").reply("Nothing.")
	}
	var l Ledger
	l.Read(s[:len(jobRead())], "")
	l.Read(s, "")
	if looksCurrent(l.Render(Summary{}, true, roomy), oldLine) {
		t.Error("the old text looks current")
	}
}

func TestSecretsStayOutOfNamesAndText(t *testing.T) {
	key := "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat("MIIEvQIBADANBgkqhkiG9w0BAQEFAASC/BKcwggSjAgEAAoIBAQC7VJTUt9Us\n", 30)
	for secret, file := range map[string]string{
		"MIIEvQ":         key + "-----END RSA PRIVATE KEY-----\n",
		"correcthorse99": "DB_PASSWORD=correcthorse99\n",
		"batteryStaple":  `  "password": "batteryStaple",` + "\n",
		"Tr0ub4dor":      `client_secret = 'Tr0ub4dor&3'` + "\n",
	} {
		if text := (session{}).user("Look.").tool("Read", `{"file_path":"/app/settings"}`, file).render(roomy); strings.Contains(text, secret) {
			t.Errorf("%q is in:\n%.600s", secret, text)
		}
	}
	const code = "password := readPassword(input)\ntoken = \"identifier\"\nsecret = config.clientSecret\n"
	wantAll(t, session{}.user("Look.").tool("Read", `{"file_path":"/app/login.go"}`, code).render(roomy), code)
}

func TestAQuotedLineBreakIsNoPartOfAName(t *testing.T) {
	for text, escaped := range map[string]bool{`print("rows:\nIndex\tPyArrow") in C:\new_file`: false, `"rows:\\nIndex\\tPyArrow C:\\new_file"`: true} {
		var names []string
		for name := range namesIn(text, escaped) {
			names = append(names, name)
		}
		if got := strings.Join(names, " "); got != "PyArrow new_file" {
			t.Errorf("%s has the names %s", text, got)
		}
	}
}

func TestATrailKnowsWhatItHasForgotten(t *testing.T) {
	var s session
	for range 3 * maxSteps {
		s = s.reply("Yes.")
	}
	var l Ledger
	if l.ReadAhead(s, ""); l.TrailFits(conversation.Span{First: 1, Last: 20}, 2000) {
		t.Error("steps that it no longer has are said to fit")
	}
}

func TestEachOfManyParallelStubsIsFollowed(t *testing.T) {
	const files = 20
	var s session
	for _, output := range []string{"1\tpackage a\n2\tvar b int", "File unchanged since last read."} {
		for i := range files {
			s = s.tool("Read", fmt.Sprintf(`{"file_path":"/app/f%d.go"}`, i), output)
		}
	}
	var l Ledger
	l.ReadAhead(s, "")
	if target, _ := l.StandsFor(2*files + 2); target != 2 {
		t.Errorf("the first stub stands for seq %d", target)
	}
}

func TestALaterTaggedPromptIsKeptButNotAsTheUsers(t *testing.T) {
	const prompt = "<request>Now drop the cache.</request>"
	done := func() session { return session{}.user("Fix the export.").reply("Fixed.") }
	text := done().user(prompt).reply("Dropped.").user("Thanks.").reply("Welcome.").render(roomy)
	_, doubtful, _ := strings.Cut(text, "may be a program's")
	if wantAll(t, doubtful, "> [3] "+prompt); strings.Count(text, prompt) != 1 {
		t.Errorf("it is also given as the user's:\n%s", text)
	}
	for name, s := range map[string]session{
		"beside a prompt": done().user(prompt).user("Go on.").reply("Yes."),
		"after a prompt":  done().user("Go on.").user(prompt).reply("Yes."),
		"amid the work":   done().tool("ls", "{}", "a").user(prompt).reply("Yes."),
	} {
		if strings.Contains(s.render(roomy), prompt) {
			t.Errorf("a block %s was kept", name)
		}
	}
}
