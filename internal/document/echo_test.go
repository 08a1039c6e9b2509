package document

import "testing"

func TestQuestionsHandedBackAreNoAnswers(t *testing.T) {
	for bullet, want := range map[string]bool{
		"What does the user want?":                         true,
		"What is the user's objective?":                    true,
		"what the user want":                               true,
		"The user wants a CSV of the overcharges.":         false,
		"Find out: why are retries billed twice in March?": false,
		"修复计费错误?":                                          false,
	} {
		if got := echoesInstruction(Objective, bullet); got != want {
			t.Errorf("%q: echo = %v, want %v", bullet, got, want)
		}
	}
}
