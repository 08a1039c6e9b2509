package index

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/handoff/handoff/internal/conversation"
)

// A Segment gives access to what a Builder made.
type Segment struct {
	// Blocks is how many it has, and Read fetches one.
	Blocks int
	Read   func(n int) ([]byte, error)
}

// block returns a block that has passed its checksum, so decoders can trust it.
func (s Segment) block(n int) (decoder, error) {
	block, err := s.Read(n)
	if err != nil {
		return decoder{}, err
	}
	end := len(block) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(block[:end]) != binary.LittleEndian.Uint32(block[end:]) {
		return decoder{}, ErrDamaged
	}
	return decoder{data: block[:end]}, nil
}

func (s Segment) docs() ([]Doc, error) {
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
	return docs, nil
}

// postings returns a cursor before the first doc that has the term.
func (s Segment) postings(term string) (cursor, error) {
	if s.Blocks < 2 {
		return cursor{}, ErrDamaged
	}
	d, err := s.block(blockOf(term, s.Blocks))
	for d.more() {
		if name, postings := d.sized(), d.sized(); string(name) == term {
			return cursor{decoder: decoder{data: postings}}, nil
		}
	}
	return cursor{}, err
}

// phrase returns the docs that have the terms one after the other.
func (s Segment) phrase(phrase []string, known map[string]cursor) ([]int, error) {
	cursors := make([]cursor, len(phrase))
	for i, term := range phrase {
		c, ok := known[term]
		if !ok {
			var err error
			if c, err = s.postings(term); err != nil {
				return nil, err
			}
		}
		if cursors[i] = c; !cursors[i].next() {
			return nil, nil
		}
	}
	var docs, starts, positions []int
	for doc := 0; meet(cursors, &doc); doc++ {
		starts = cursors[0].positions(starts[:0])
		for i := 1; i < len(cursors) && len(starts) > 0; i++ {
			positions = cursors[i].positions(positions[:0])
			starts = slices.DeleteFunc(starts, func(start int) bool {
				_, found := slices.BinarySearch(positions, start+i)
				return !found
			})
		}
		if len(starts) > 0 {
			docs = append(docs, doc)
		}
	}
	return docs, nil
}

// meet moves the cursors and doc to the first doc from there that all of them have.
func meet(cursors []cursor, doc *int) bool {
	for i, agreed := 0, 0; agreed < len(cursors); i, agreed = (i+1)%len(cursors), agreed+1 {
		c := &cursors[i]
		for c.doc < *doc {
			if !c.next() {
				return false
			}
		}
		if c.doc > *doc {
			*doc, agreed = c.doc, 0
		}
	}
	return true
}

// A cursor walks one term's postings. It is a value: a copy walks on its own.
type cursor struct {
	decoder    // at the doc's positions
	doc, count int
}

func (c *cursor) next() bool {
	for range c.count {
		c.uint()
	}
	if c.count = 0; !c.more() {
		return false
	}
	gap := c.uint()
	if c.doc, c.count = c.doc+int(gap>>1), 1; gap&1 == 0 {
		c.count = int(c.uint())
	}
	return true
}

func (c *cursor) positions(list []int) []int {
	d, position := c.decoder, 0
	for range c.count {
		position += int(d.uint())
		list = append(list, position)
	}
	return list
}

type decoder struct {
	data []byte
	at   int
}

func (d *decoder) more() bool { return d.at < len(d.data) }

func (d *decoder) uint() uint64 {
	n, width := binary.Uvarint(d.data[d.at:])
	d.at += width
	return n
}

func (d *decoder) int() int64 {
	n, width := binary.Varint(d.data[d.at:])
	d.at += width
	return n
}

func (d *decoder) sized() []byte {
	size := int(d.uint())
	d.at += size
	return d.data[d.at-size : d.at]
}
