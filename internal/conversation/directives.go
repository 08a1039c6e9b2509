package conversation

import (
	"hash/crc32"
	"math"
	"slices"
)

// Directives are what the person has asked of a session's handoffs. They are
// kept beside the log, and reach it only through the handoffs that obey them.
type Directives struct {
	// Pins are oldest first.
	Pins []Pin
	// Amendment is the newest, or zero.
	Amendment Amendment
}

// A Pin is text that the model is always to see.
type Pin struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
	// Workspace is set if the pin is for all of a workspace's sessions.
	Workspace string `json:"workspace,omitempty"`
}

// Sections are the model's part of a handoff, and the newest seq that they cover.
type Sections struct {
	Summary string
	Through Seq
}

// An Amendment replaces the sections in force, by an edit or an undo.
type Amendment struct {
	// N counts a session's amendments from 1.
	N    int
	Undo bool
	Sections
	// Asked is the seq of the message that asked for it, or 0.
	Asked Seq
}

// A Stamp tells which directives a handoff obeys. It is zero for none.
type Stamp struct {
	Amendment int
	Pins      uint32
}

// Stamp returns the stamp of a handoff that obeys d.
func (d Directives) Stamp() Stamp {
	s := Stamp{Amendment: d.Amendment.N}
	for _, pin := range d.Pins {
		s.Pins = crc32.Update(s.Pins, crc32.IEEETable, []byte(pin.Text+"\x00"))
	}
	return s
}

// Outdate reports whether a surface has a handoff of ours that does not obey d.
func (d Directives) Outdate(s Surface) bool {
	cp := s.Checkpoint()
	return cp != nil && cp.Obeys != d.Stamp()
}

// InForce returns the sections of the handoff with a checkpoint, once it obeys d.
func (d Directives) InForce(cp *Checkpoint) Sections {
	if d.Amendment.N > 0 && d.Amendment.N != cp.Obeys.Amendment {
		return d.Amendment.Sections
	}
	return Sections{cp.Summary, cp.Through}
}

// Chose reports whether the sections in force on a surface are those of the newest amendment.
func (d Directives) Chose(s Surface) bool {
	if d.Amendment.N == 0 {
		return false
	}
	cp := s.Checkpoint()
	return cp != nil && d.InForce(cp) == d.Amendment.Sections
}

// Edited reports whether they are an edit's.
func (d Directives) Edited(s Surface) bool { return !d.Amendment.Undo && d.Chose(s) }

// Undone reports whether they are those that an undo went back to.
func (d Directives) Undone(s Surface) bool { return d.Amendment.Undo && d.Chose(s) }

// Versions returns the sections that a log and its amendments have had and not taken
// back, oldest first. The first is empty, and the last is in force.
func Versions(log []*Event, amendments []Amendment) []Sections {
	versions := []Sections{{}}
	amendUpTo := func(n int) {
		for ; len(amendments) > 0 && amendments[0].N <= n; amendments = amendments[1:] {
			a := amendments[0]
			if i := slices.Index(versions, a.Sections); a.Undo && i >= 0 {
				versions = versions[:i]
			}
			versions = append(versions, a.Sections)
		}
	}
	edits := EditsOf(log)
	for _, e := range log {
		cp := e.Checkpoint
		if cp == nil {
			continue
		} else if seen, _ := edits.Visibility(e.Seq, e.Kind); seen == LogOnly {
			continue
		}
		amendUpTo(cp.Obeys.Amendment)
		if cp.Summary != "" && (cp.Method == Summarised || cp.Through > versions[len(versions)-1].Through) {
			versions = append(versions, Sections{cp.Summary, cp.Through})
		}
	}
	amendUpTo(math.MaxInt)
	return versions
}
