package tinymodel

import (
	"bytes"
	"encoding/binary"
	"fmt"
)

// The format is specified in ggml's docs/gguf.md.
const (
	ggufVersion = 3
	alignment   = 32
	tensorF32   = 0
)

// Types of metadata values.
const (
	typeUint32  uint32 = 4
	typeInt32   uint32 = 5
	typeFloat32 uint32 = 6
	typeBool    uint32 = 7
	typeString  uint32 = 8
	typeArray   uint32 = 9
)

type field struct {
	key   string
	value any
}

type tensor struct {
	name  string
	shape []uint64 // the row length comes first
	data  []float32
}

func encodeGGUF(metadata []field, tensors []tensor) []byte {
	var file, data encoder
	file.WriteString("GGUF")
	file.put(uint32(ggufVersion), uint64(len(tensors)), uint64(len(metadata)))
	for _, f := range metadata {
		file.putString(f.key)
		file.putTyped(f.value)
	}
	for _, t := range tensors {
		file.putString(t.name)
		file.put(uint32(len(t.shape)), t.shape, uint32(tensorF32), uint64(data.Len()))
		data.put(t.data)
		data.align()
	}
	file.align()
	return append(file.Bytes(), data.Bytes()...)
}

// An encoder panics on a type that GGUF lacks, which is a bug in this package.
type encoder struct{ bytes.Buffer }

func (e *encoder) put(values ...any) {
	for _, v := range values {
		if err := binary.Write(e, binary.LittleEndian, v); err != nil {
			panic(err)
		}
	}
}

func (e *encoder) putString(s string) {
	e.put(uint64(len(s)))
	e.WriteString(s)
}

func (e *encoder) putTyped(value any) {
	switch v := value.(type) {
	case int:
		e.put(typeUint32, uint32(v))
	case float32:
		e.put(typeFloat32, v)
	case bool:
		e.put(typeBool, v)
	case string:
		e.put(typeString)
		e.putString(v)
	case []int32:
		e.put(typeArray, typeInt32, uint64(len(v)), v)
	case []float32:
		e.put(typeArray, typeFloat32, uint64(len(v)), v)
	case []string:
		e.put(typeArray, typeString, uint64(len(v)))
		for _, s := range v {
			e.putString(s)
		}
	default:
		panic(fmt.Sprintf("no GGUF type for %T", v))
	}
}

func (e *encoder) align() {
	for e.Len()%alignment != 0 {
		e.WriteByte(0)
	}
}
