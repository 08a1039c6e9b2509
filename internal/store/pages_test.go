package store

import (
	"bytes"
	"os"
	"slices"
	"testing"
)

// FuzzPage puts any bytes over part of a real file. No row may be made of more than the file holds.
func FuzzPage(f *testing.F) {
	file, err := os.ReadFile("../../cmd/handoff/testdata/format-1/handoff.db")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(uint32(pageSize), []byte{tableLeaf, 0, 0, 0, 1, 0, 10, 0, 0, 10, 0xff, 0xff, 0xff, 0x7f, 1})
	f.Add(uint32(2*pageSize), []byte{tableLeaf, 0, 0, 0, 1, 0, 10, 0, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		damaged := slices.Clone(file)
		copy(damaged[int(at)%len(damaged):], damage)
		err := pageFile{bytes.NewReader(damaged)}.eachRow(func(_ int64, values []any) error {
			for _, value := range values {
				if blob, ok := value.([]byte); ok && len(blob) > len(file) {
					t.Errorf("a value of %d bytes", len(blob))
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
}
