package clients

import "testing"

func TestResultsWithoutIDsAnswerInTurn(t *testing.T) {
	var r Reader
	started := r.Assistant("", []Call{
		{Name: "bash", Arguments: `{"command":"make"}`},
		{Name: "bash", Arguments: `{"command":"make test"}`},
		{Name: "read", Arguments: `{"path":"a.go"}`},
	}).Started
	for _, result := range []struct {
		tool string
		call int
	}{{"read", 2}, {"bash", 0}, {"", 1}} {
		if settled := r.Result(result.tool, "ok", false).Settled; len(settled) != 1 || settled[0] != started[result.call] {
			t.Errorf("the result of %q settles %v, want call %d", result.tool, settled, result.call)
		}
	}
}
