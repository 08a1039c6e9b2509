package document

import (
	"slices"

	"github.com/handoff/handoff/internal/clients"
	"github.com/handoff/handoff/internal/conversation"
)

// A stub is a result that only says that a file is as it was when last read.
// The client cannot know that a handoff has hidden that read.
type stub struct{ seq, target conversation.Seq }

// stubList follows stubs to the results that they stand for.
type stubList struct {
	lastRead map[string]conversation.Seq
	recent   []stub
}

// maxStubs is more than the reads of any one reply.
const maxStubs = 200

func (l *stubList) add(seq conversation.Seq, facts clients.Facts) {
	for _, a := range facts.Settled {
		for _, f := range a.Files {
			if target, ok := l.lastRead[f.Path]; ok && f.Stub {
				l.recent = append(l.recent[max(0, len(l.recent)-maxStubs):], stub{seq, target})
			} else if f.Shown && a.Command == "" {
				if l.lastRead == nil || len(l.lastRead) > maxFiles {
					l.lastRead = map[string]conversation.Seq{}
				}
				l.lastRead[f.Path] = seq
			}
		}
	}
}

// StandsFor returns the result that has the text which the stub at seq leaves
// out. The ledger must have read that far.
func (l *Ledger) StandsFor(seq conversation.Seq) (target conversation.Seq, ok bool) {
	for _, s := range l.stubs.recent {
		if s.seq == seq {
			return s.target, true
		}
	}
	return 0, false
}

// hiddenTargets returns the stubs after a seq that stand for a result up to it.
func (l *Ledger) hiddenTargets(last conversation.Seq) []stub {
	return slices.DeleteFunc(slices.Clone(l.stubs.recent), func(s stub) bool { return s.seq <= last || s.target > last })
}
