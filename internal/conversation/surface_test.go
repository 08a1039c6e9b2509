package conversation

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// script reads a conversation such as "S U A:xy T:x R T:y A": system, user, an
// assistant that calls x and y, a result, a reminder. Equal words share a Message.
func script(text string) []*Message {
	var messages []*Message
	known := map[string]*Message{}
	for word := range strings.FieldsSeq(text) {
		c := Content{Role: map[byte]Role{'S': System, 'A': Assistant, 'T': Tool, 'U': User, 'R': User}[word[0]], Text: word}
		switch _, ids, _ := strings.Cut(word, ":"); word[0] {
		case 'R':
			c.Text = "<system-reminder>" + word + "</system-reminder>"
		case 'T':
			c.CallID = ids
		case 'A':
			for _, id := range ids {
				c.Calls = append(c.Calls, Call{ID: string(id)})
			}
		}
		if known[word] == nil {
			known[word] = Plain(c)
		}
		messages = append(messages, known[word])
	}
	return messages
}

func spell(messages []*Message) string {
	var words []string
	for _, m := range messages {
		words = append(words, strings.NewReplacer("<system-reminder>", "", "</system-reminder>", "", "(no result was recorded)", "?"+m.CallID).Replace(m.Text))
	}
	return strings.Join(words, " ")
}

func spellEvents(events []*Event) string {
	var messages []*Message
	for _, e := range events {
		messages = append(messages, e.Message)
	}
	return spell(messages)
}

func (l *Log) say(kind Kind, text string) *Log {
	for _, m := range script(text) {
		e := NewEvent(kind, m)
		l.Number(e)
		l.Append(e)
	}
	return l
}

func (l *Log) edit(kind Kind, first, last Seq, text string) *Log {
	e := NewEdit(kind, Span{first, last}, Plain(Content{Role: User, Text: text}))
	l.Number(e)
	l.Append(e)
	return l
}

func logOf(text string) *Log { return new(Log).say(KindMessage, text) }

func TestUnits(t *testing.T) {
	for _, tt := range []struct {
		text       string
		cuts       []int
		unanswered int
	}{
		{"S U", []int{1}, 0},
		{"U A U", []int{1, 2}, 2},
		{"U A:xy T:x T:y", []int{1}, 1},
		{"U A:xy T:x R T:y R U", []int{1, 5, 6}, 1},
		{"U A:x A:y T:x T:y A", []int{1, 5}, 6},
	} {
		s := logOf(tt.text).Snapshot().Surface
		var cuts []int
		for i := 1; i < len(s); i++ {
			if s.Boundary(i) {
				cuts = append(cuts, i)
			}
		}
		if !slices.Equal(cuts, tt.cuts) || s.Unanswered() != tt.unanswered {
			t.Errorf("%s: cuts %v, unanswered from %d", tt.text, cuts, s.Unanswered())
		}
	}
}

func TestPrompt(t *testing.T) {
	for _, tt := range []struct {
		log     *Log
		want    string
		carried int
	}{
		{logOf("S U A:xy T:y U"), "S U A:xy T:y ?x U", 0},
		{logOf("U A:x"), "U A:x ?x", 0},
		{logOf("U A:xy T A"), "U A:xy T ?y A", 0},
		{logOf("S U A U A U").edit(KindHandoff, 1, 3, "H").say(KindMessage, "A2 U2"), "S H U A U A2 U2", 5},
		{logOf("S U A U2 A2").edit(KindHandoff, 1, 3, "H").edit(KindHandoff, 1, 4, "H2"), "S H2 A2", 3},
		{logOf("U A U2 A2").edit(KindExcerpt, 3, 3, "short"), "U A short A2", 0},
		{logOf("U A U2").edit(KindRetraction, 2, 3, "").say(KindClientOnly, "U3").say(KindLookup, "A:x T:x"), "U A:x T:x", 0},
	} {
		s := tt.log.Snapshot()
		s.Standing = StandingIn(tt.log.Transcript())
		if got, carried := s.Prompt(); spell(got) != tt.want || carried != tt.carried {
			t.Errorf("got %s with %d carried, want %s with %d", spell(got), carried, tt.want, tt.carried)
		}
	}
}

func TestLogViews(t *testing.T) {
	l := logOf("U A U2")
	before := l.Snapshot()
	l.edit(KindRetraction, 3, 3, "").say(KindClientOnly, "U3").say(KindLookup, "A:x T:x").edit(KindHandoff, 1, 2, "H")
	now := NewLog(l.Events()).Snapshot()
	got := []string{spellEvents(before.History), spellEvents(before.Surface), spellEvents(now.History), spellEvents(now.Surface), spellEvents(l.Transcript())}
	if diff := cmp.Diff([]string{"U A U2", "U A U2", "U A A:x T:x", "H A:x T:x", "U A U3"}, got); diff != "" {
		t.Error(diff)
	}
	if Find(now.History, 3) != nil || Find(now.History, 6).Text != "A:x" || now.Revision != 8 {
		t.Error("seqs changed")
	}
}

func TestStandingKeepsTheOpeningAndTheNewestOfTheRest(t *testing.T) {
	l := logOf("S U A")
	for _, c := range []Content{
		{Role: User, Text: "<environment_context>\nold</environment_context>"},
		{Role: User, Text: "<environment_context>\nnew</environment_context>\nGo on."},
		{Role: System, Text: strings.Repeat("long ", laterSystemTokens)},
		{Role: System, Text: "short"},
	} {
		e := NewEvent(KindMessage, Plain(c))
		l.Number(e)
		l.Append(e)
	}
	s := l.Snapshot()
	whole := s.Size(s.Surface...)
	s.Standing = StandingIn(l.Transcript())
	var seqs []Seq
	for _, in := range s.Standing {
		seqs = append(seqs, in.Seq)
	}
	if !slices.Equal(seqs, []Seq{1, 5, 7}) || s.Fixed()+s.Size(s.Surface...) != whole {
		t.Errorf("seqs %v; %d fixed and %d more, of %d", seqs, s.Fixed(), s.Size(s.Surface...), whole)
	}
}

func TestAlign(t *testing.T) {
	for _, tt := range []struct{ stored, sent, shared, added, displaced string }{
		{"S U A", "S U A U2", "S U A", "U2", ""},
		{"S U A", "S2 U R A U2", "S2 U R A", "U2", ""},
		{"S U R A", "S U A", "S U A", "", ""},
		{"U A U2 A2", "U A U3", "U A", "U3", "U2 A2"},
		{"U R", "U R", "U R", "", ""},
		{"U R", "U R2", "U", "R2", "R"},
	} {
		l := logOf(tt.stored)
		a := Align(l.Transcript(), script(tt.sent))
		got := []string{spellEvents(a.Shared), spell(a.New), spellEvents(a.Displaced), spellEvents(l.Snapshot().Surface.Respelt(a.Shared))}
		if diff := cmp.Diff([]string{tt.shared, tt.added, tt.displaced, strings.TrimSpace(tt.shared + " " + tt.displaced)}, got); diff != "" {
			t.Errorf("%s, then %s: %s", tt.stored, tt.sent, diff)
		}
	}
}

func TestPrefixHashesIgnoreVolatileMessagesAndResultsButNotOrder(t *testing.T) {
	anchor := func(text string) (a PrefixHash) {
		for _, m := range script(text) {
			a = a.Next(m)
		}
		return a
	}
	if anchor("S U A:x T:x") != anchor("S2 U R A:x T2:x") || anchor("U A U2") == anchor("U2 A U") {
		t.Error("anchors do not follow the conversation's identity")
	}
}
