package store

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
)

// This file knows the layout of SQLite's pages: https://sqlite.org/fileformat2.html.

// pageSize is SQLite's default, which every store has.
const pageSize = 4096

// The kinds of page that hold rows, by their first byte. Most others begin with a page number, and
// so with 0 or 1 in any file under 128 GB.
const (
	indexInterior = 2
	tableInterior = 5
	indexLeaf     = 10
	tableLeaf     = 13
)

// isPointerMap reports whether page n of a file with auto_vacuum is a list of other pages' parents.
func isPointerMap(n int64) bool { return (n-2)%(pageSize/5+1) == 0 }

// layout returns a page's list of rows, and the gap between that and the rows. Both are nil if it holds none.
func layout(page []byte) (list, gap []byte) {
	if len(page) != pageSize {
		return nil, nil
	}
	header := 8
	switch page[0] {
	case indexLeaf, tableLeaf:
	case indexInterior, tableInterior:
		header = 12
	default:
		return nil, nil
	}
	start, end := header+2*int(binary.BigEndian.Uint16(page[3:])), int(binary.BigEndian.Uint16(page[5:]))
	if start > end || end > pageSize {
		return nil, nil
	}
	return page[header:start], page[start:end]
}

// A pageFile is a database of which any byte may be wrong.
type pageFile struct{ io.ReaderAt }

// eachRow calls f for every row of any table with rowids that can be made out.
func (p pageFile) eachRow(f func(rowid int64, values []any) error) error {
	page := make([]byte, pageSize)
	for offset := int64(pageSize); ; offset += pageSize {
		if _, err := p.ReadAt(page, offset); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if page[0] != tableLeaf {
			continue
		}
		list, _ := layout(page)
		for entry := range slices.Chunk(list, 2) {
			rowid, record := p.cell(page[min(binary.BigEndian.Uint16(entry), pageSize):])
			if values := decodeRecord(record); values != nil {
				if err := f(rowid, values); err != nil {
					return err
				}
			}
		}
	}
}

// cell returns a row's id, and its record with what overflowed to other pages, or nil.
func (p pageFile) cell(data []byte) (rowid int64, record []byte) {
	const most, least = pageSize - 35, (pageSize-12)*32/255 - 23
	size, data := varint(data)
	rowid, data = varint(data)
	local, link := size, int64(0)
	if size > most {
		if local, link = least+(size-least)%(pageSize-4), 4; local > most {
			local = least
		}
	}
	if size < 0 || local+link > int64(len(data)) {
		return 0, nil
	}
	record, data = slices.Clone(data[:local]), data[local:]
	for page, seen := make([]byte, pageSize), map[uint32]bool{}; int64(len(record)) < size; data = page {
		next := binary.BigEndian.Uint32(data)
		if _, err := p.ReadAt(page, (int64(next)-1)*pageSize); err != nil || seen[next] {
			return 0, nil
		}
		seen[next] = true
		record = append(record, page[4:4+min(pageSize-4, size-int64(len(record)))]...)
	}
	return rowid, record
}

// decodeRecord returns a row's values, or nil unless they take up exactly the record.
func decodeRecord(record []byte) (values []any) {
	headerSize, rest := varint(record)
	start := int64(len(record) - len(rest))
	if headerSize < start || headerSize > int64(len(record)) {
		return nil
	}
	header, body := record[start:headerSize], record[headerSize:]
	for len(header) > 0 {
		var kind, size int64
		switch kind, header = varint(header); {
		case kind >= 12:
			size = (kind - 12) / 2
		case kind >= 0 && kind <= 9:
			size = []int64{0, 1, 2, 3, 4, 6, 8, 8, 0, 0}[kind]
		default:
			return nil
		}
		if size > int64(len(body)) {
			return nil
		}
		values, body = append(values, decodeValue(kind, body[:size])), body[size:]
	}
	if len(body) > 0 {
		return nil
	}
	return values
}

func decodeValue(kind int64, data []byte) any {
	switch {
	case kind == 0:
		return nil
	case kind == 7:
		return math.Float64frombits(binary.BigEndian.Uint64(data))
	case kind == 8 || kind == 9:
		return kind - 8
	case kind >= 12 && kind%2 == 0:
		return data
	case kind >= 12:
		return string(data)
	}
	n := int64(int8(data[0]))
	for _, b := range data[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

// varint returns the number at the start of data, or -1 if that ends too soon, and the rest.
func varint(data []byte) (n int64, rest []byte) {
	for i, b := range data {
		if i == 8 {
			return n<<8 | int64(b), data[9:]
		}
		if n = n<<7 | int64(b&0x7f); b < 0x80 {
			return n, data[i+1:]
		}
	}
	return -1, nil
}
