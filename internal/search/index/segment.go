package index

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"

	"github.com/handoff/handoff/internal/conversation"
)

// A Segment gives access to what a Builder made.
type Segment struct {
	// Blocks is how many it has, and Read fetches one.
	Blocks int
	Read   func(n int) ([]byte, error)
	// Memo belongs to this segment alone, and should outlive the search.
	Memo *Memo
}

// A Memo keeps what searches read again and again: a segment's docs, at 32
// bytes each, and the lists of a few common words.
type Memo struct {
	docs   []Doc
	common map[string]cursor
}

// commonBytes of postings make a word common, and a Memo keeps maxCommon such words.
const commonBytes, maxCommon = 256, 48

func (m *Memo) keep(term string, c cursor) {
	if m.common == nil || len(m.common) == maxCommon {
		m.common = map[string]cursor{}
	}
	m.common[term] = c
}

// block returns a block that has passed its checksum, so decoders can trust it.
func (s Segment) block(n int) (decoder, error) {
	block, err := s.Read(n)
	if err != nil {
		return decoder{}, err
	}
	end := len(block) - crc32.Size
	if end < 0 || checksum(n, block[:end]) != binary.LittleEndian.Uint32(block[end:]) {
		return decoder{}, ErrDamaged
	}
	return decoder{data: block[:end]}, nil
}

func (s Segment) docs() ([]Doc, error) {
	if s.Memo.docs != nil {
		return s.Memo.docs, nil
	}
	d, err := s.block(0)
	if err != nil {
		return nil, err
	}
	docs := make([]Doc, d.uint())
	var doc Doc
	for i := range docs {
		doc.Session += d.int()
		doc.Seq += conversation.Seq(d.int())
		doc.Millis += d.int()
		doc.Length, doc.Type = int32(d.uint()), Type(d.uint())
		docs[i] = doc
	}
	s.Memo.docs = docs
	return docs, nil
}

// postings returns a cursor before the first doc that has the term.
func (s Segment) postings(term string) (cursor, error) {
	if c, ok := s.Memo.common[term]; ok {
		return c, nil
	}
	if s.Blocks < 2 {
		return cursor{}, ErrDamaged
	}
	d, err := s.block(blockOf(term, s.Blocks))
	for d.more() {
		if name, postings, positions := d.sized(), d.sized(), d.sized(); string(name) == term {
			c := cursor{postings: decoder{data: postings}, gaps: decoder{data: positions}}
			if len(postings) >= commonBytes {
				s.Memo.keep(term, c)
			}
			return c, nil
		}
	}
	return cursor{}, err
}

// A cursor walks one term's postings. It is a value: a copy walks on its own.
type cursor struct {
	doc, count     int
	postings, gaps decoder
	// passed counts the gaps of earlier docs that are still unread. Only a phrase needs positions, so
	// they are skipped on demand.
	passed int
}

func (c *cursor) next() bool {
	if !c.postings.more() {
		return false
	}
	c.passed += c.count
	gap := c.postings.uint()
	if c.doc, c.count = c.doc+int(gap>>1), 1; gap&1 == 0 {
		c.count = int(c.postings.uint())
	}
	return true
}

// positions appends where the doc has the term. Call it once for a doc at most.
func (c *cursor) positions(list []int) []int {
	c.gaps.skip(c.passed)
	c.passed = -c.count
	position := 0
	for range c.count {
		position += int(c.gaps.uint())
		list = append(list, position)
	}
	return list
}

type decoder struct {
	data []byte
	at   int
}

func (d *decoder) more() bool { return d.at < len(d.data) }

// uint is binary.Uvarint without its checks, which makes it small enough to inline.
func (d *decoder) uint() (n uint64) {
	for shift := uint(0); ; shift += 7 {
		b := d.data[d.at]
		d.at++
		if n |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return n
		}
	}
}

func (d *decoder) int() int64 {
	n := d.uint()
	return int64(n>>1) ^ -int64(n&1)
}

// skip passes n numbers, by counting the bytes that end one.
func (d *decoder) skip(n int) {
	for ; n >= 8; d.at += 8 {
		n -= bits.OnesCount64(^binary.LittleEndian.Uint64(d.data[d.at:]) & 0x8080808080808080)
	}
	for ; n > 0; d.at++ {
		n -= int(^d.data[d.at] >> 7)
	}
}

func (d *decoder) sized() []byte {
	size := int(d.uint())
	d.at += size
	return d.data[d.at-size : d.at]
}
