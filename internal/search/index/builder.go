package index

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/handoff/handoff/internal/search/terms"
)

// A segment's first block lists its docs. The others hold each term's postings,
// in the block that its hash picks. Numbers are varints, and a block ends with
// its CRC-32.
//
//	docs:      count, then for each: session, seq, time (as differences), length, type
//	terms:     for each: the term, its postings and its positions, each after its size
//	postings:  for each doc: gap×2 + 1 if the term is there once, or else gap×2 and how often
//	positions: for each doc: the gaps between them

// blockBytes is about what a search reads for a rare term in each segment.
const blockBytes = 6 << 10

// A Builder makes one segment at a time. The zero Builder is empty.
type Builder struct {
	splitter terms.Splitter
	docs     []Doc
	lists    []list // by term number
	touched  []int  // the lists of the doc that is being added
}

type list struct {
	term                string
	postings, positions []byte
	lastDoc             int
	// count and last are of the doc that is being added.
	count, last int32
}

// Reset empties the Builder. Most words recur in the next segment, so it keeps
// their stems and the memory of their lists, until those have grown too large.
func (b *Builder) Reset() {
	const mostBytes, termBytes = 24 << 20, 256
	kept := 0
	for i, l := range b.lists {
		b.lists[i] = list{term: l.term, postings: l.postings[:0], positions: l.positions[:0]}
		kept += termBytes + cap(l.postings) + cap(l.positions)
	}
	if b.docs = b.docs[:0]; kept > mostBytes {
		*b = Builder{}
	}
}

// Add indexes an event's text, and counts its Length. Text without terms is left out.
func (b *Builder) Add(doc Doc, text string) {
	b.touched = b.touched[:0]
	for term := range b.splitter.Split(text) {
		if term.Number == len(b.lists) {
			b.lists = append(b.lists, list{term: term.Text})
		}
		l := &b.lists[term.Number]
		if l.count == 0 {
			b.touched = append(b.touched, term.Number)
		}
		if !term.Compound {
			doc.Length++
		}
		l.positions = binary.AppendUvarint(l.positions, uint64(doc.Length-l.last))
		l.count, l.last = l.count+1, doc.Length
	}
	for _, n := range b.touched {
		b.lists[n].flush(len(b.docs))
	}
	if doc.Length > 0 {
		b.docs = append(b.docs, doc)
	}
}

func (l *list) flush(doc int) {
	gap := uint64(doc-l.lastDoc) << 1
	if l.count == 1 {
		l.postings = binary.AppendUvarint(l.postings, gap|1)
	} else {
		l.postings = binary.AppendUvarint(binary.AppendUvarint(l.postings, gap), uint64(l.count))
	}
	l.lastDoc, l.count, l.last = doc, 0, 0
}

// Sessions returns how much of each session the segment holds.
func (b *Builder) Sessions() map[int64]Totals {
	totals := map[int64]Totals{}
	for _, doc := range b.docs {
		t := totals[doc.Session]
		totals[doc.Session] = Totals{t.Events + 1, t.Terms + int(doc.Length)}
	}
	return totals
}

// Blocks returns the segment.
func (b *Builder) Blocks() [][]byte {
	lists := slices.DeleteFunc(slices.Clone(b.lists), func(l list) bool { return len(l.postings) == 0 })
	size := 0
	for _, l := range lists {
		size += len(l.term) + len(l.postings) + len(l.positions)
	}
	blocks := make([][]byte, 2+size/blockBytes)
	blocks[0] = appendDocs(nil, b.docs)
	for _, l := range lists {
		n := blockOf(l.term, len(blocks))
		blocks[n] = appendSized(blocks[n], []byte(l.term), l.postings, l.positions)
	}
	for n, block := range blocks {
		blocks[n] = binary.LittleEndian.AppendUint32(block, checksum(n, block))
	}
	return blocks
}

// checksum covers the number too, so that no block passes for another.
func checksum(n int, block []byte) uint32 { return crc32.Update(uint32(n), crc32.IEEETable, block) }

func blockOf(term string, blocks int) int {
	return 1 + int(crc32.ChecksumIEEE([]byte(term))%uint32(blocks-1))
}

func appendSized(block []byte, fields ...[]byte) []byte {
	for _, field := range fields {
		block = append(binary.AppendUvarint(block, uint64(len(field))), field...)
	}
	return block
}

func appendDocs(block []byte, docs []Doc) []byte {
	block = binary.AppendUvarint(block, uint64(len(docs)))
	var previous Doc
	for _, doc := range docs {
		block = binary.AppendVarint(block, doc.Session-previous.Session)
		block = binary.AppendVarint(block, int64(doc.Seq-previous.Seq))
		block = binary.AppendVarint(block, doc.Millis-previous.Millis)
		block = binary.AppendUvarint(block, uint64(doc.Length))
		block, previous = binary.AppendUvarint(block, uint64(doc.Type)), doc
	}
	return block
}
