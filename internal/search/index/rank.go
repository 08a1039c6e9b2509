package index

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
	"github.com/handoff/handoff/internal/search/terms"
)

const (
	// BM25's usual constants.
	saturation, lengthBias = 1.2, 0.75
	// floor is what a word earns however long the event is (BM25+). Without it
	// a fact in a huge tool result would score nothing.
	floor = 0.5
	// neighbourShare is how much of an event's score the events beside it get, since an answer seldom
	// repeats the words of its question.
	neighbourShare = 0.25
	// answerShare is that for a question in plain words. One that names an identifier gets the
	// lower share, or the neighbours of one use would displace the other uses.
	answerShare = 0.5
	// handoffShare keeps a handoff below the events that it quotes.
	handoffShare = 0.2
)

// A Corpus is the events to rank. Nothing outside it affects a score.
type Corpus struct {
	// Segments hold them, oldest first.
	Segments []Segment
	// Through gives, for each session, the last seq that belongs.
	Through map[int64]conversation.Seq
	Totals  Totals
}

// A Scored is an event that a query found.
type Scored struct {
	Doc
	Score float64
	// Exact is set if the event has the query as a phrase.
	Exact bool
}

// Compare puts exact phrases first, then higher scores, then newer events.
func Compare(a, b Scored) int {
	if a.Exact != b.Exact {
		if a.Exact {
			return -1
		}
		return 1
	}
	if a.Score != b.Score {
		return cmp.Compare(b.Score, a.Score)
	}
	return cmp.Or(cmp.Compare(b.Millis, a.Millis), cmp.Compare(b.Seq, a.Seq))
}

// A Ranking holds the score of every event in a corpus.
type Ranking struct {
	// Words are the query's, weighted by how rare they are in the corpus.
	Words    []terms.Word
	question bool
	parts    []*part
}

// A part is one segment's share of a ranking.
type part struct {
	Segment
	postings map[string]cursor
	matched  bool
	docs     []Doc
	scores   []score
}

type score struct {
	own, lent float32
	exact     bool
	inCorpus  bool
}

// Rank scores a corpus.
func Rank(q terms.Query, c Corpus) (*Ranking, error) {
	r := &Ranking{Words: slices.Clone(q.Words), question: q.Question}
	for _, segment := range c.Segments {
		p := &part{Segment: segment, postings: map[string]cursor{}}
		for _, word := range q.Words {
			postings, err := segment.postings(word.Text)
			if err != nil {
				return nil, err
			}
			p.postings[word.Text], p.matched = postings, p.matched || postings.postings.more()
		}
		r.parts = append(r.parts, p)
	}
	for i, p := range r.parts {
		// The answer to a question may be in the next segment. The rest stay unread.
		beside := r.parts[max(0, i-1):min(i+2, len(r.parts))]
		if p.matched || q.Question && slices.ContainsFunc(beside, func(p *part) bool { return p.matched }) {
			if err := p.load(q.Phrase, c.Through); err != nil {
				return nil, err
			}
		}
	}
	for i := range r.Words {
		r.weigh(&r.Words[i], c.Totals)
	}
	if q.Question && !q.Identifier {
		r.lend(answerShare)
	} else {
		r.lend(neighbourShare)
	}
	return r, nil
}

func (p *part) load(phrase []string, through map[int64]conversation.Seq) (err error) {
	if p.docs, err = p.Segment.docs(); err != nil {
		return err
	}
	p.scores = make([]score, len(p.docs))
	var last conversation.Seq
	var belongs bool
	for i := range p.docs {
		doc := &p.docs[i]
		if i == 0 || doc.Session != p.docs[i-1].Session {
			last, belongs = through[doc.Session]
		}
		p.scores[i].inCorpus = belongs && doc.Seq <= last
	}
	if !p.matched || len(phrase) == 0 {
		return nil
	}
	exact, err := p.phrase(phrase, p.postings)
	for _, at := range exact {
		p.scores[at.doc].exact = p.docs[at.doc].Type != Handoff
	}
	return err
}

// weigh scales a word by its rarity, and adds what it earns to each event that has it.
func (r *Ranking) weigh(word *terms.Word, totals Totals) {
	having := 0
	for _, p := range r.parts {
		c := p.postings[word.Text]
		for c.next() {
			if p.scores[c.doc].inCorpus {
				having++
			}
		}
	}
	word.Weight *= math.Log(1 + (float64(max(0, totals.Events-having))+0.5)/(float64(having)+0.5))
	perTerm := lengthBias * float64(totals.Events) / float64(totals.Terms)
	for _, p := range r.parts {
		c := p.postings[word.Text]
		for c.next() {
			count, length := float64(c.count), 1-lengthBias+perTerm*float64(p.docs[c.doc].Length)
			p.scores[c.doc].own += float32(word.Weight * (floor + count*(saturation+1)/(count+saturation*length)))
		}
	}
}

// lend gives each event a share of its better neighbour's score.
func (r *Ranking) lend(share float32) {
	// Events come in runs of one session, so the map is needed only between runs.
	var session int64
	var previous *score
	latest := map[int64]*score{}
	for _, p := range r.parts {
		if p.docs == nil {
			previous = nil
			clear(latest)
		}
		for i := range p.docs {
			doc, s := &p.docs[i], &p.scores[i]
			if !s.inCorpus || doc.Type == Handoff {
				continue
			}
			if doc.Session != session {
				latest[session] = previous
				session, previous = doc.Session, latest[doc.Session]
			}
			if previous != nil {
				previous.lent, s.lent = max(previous.lent, s.own*share), previous.own*share
			}
			previous = s
		}
	}
}

// Found returns the events that have a word of the query, and for a question
// their neighbours too, the most recently added first.
func (r *Ranking) Found() iter.Seq[Scored] {
	return func(yield func(Scored) bool) {
		for _, p := range slices.Backward(r.parts) {
			for i, s := range slices.Backward(p.scores) {
				if !s.inCorpus || s.own == 0 && (s.lent == 0 || !r.question) {
					continue
				}
				found := Scored{p.docs[i], float64(s.own + s.lent), s.exact}
				if found.Type == Handoff {
					found.Score *= handoffShare
				}
				if !yield(found) {
					return
				}
			}
		}
	}
}
