package tinymodel

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"
	"strings"
)

// Sources are the files of a Hugging Face repository that Convert reads.
var Sources = []string{"config.json", "tokenizer.json", "model.safetensors"}

type config struct {
	Window      int     `json:"max_position_embeddings"`
	Blocks      int     `json:"num_hidden_layers"`
	Width       int     `json:"hidden_size"`
	FeedForward int     `json:"intermediate_size"`
	Heads       int     `json:"num_attention_heads"`
	KeyHeads    int     `json:"num_key_value_heads"`
	Epsilon     float32 `json:"rms_norm_eps"`
	RopeBase    float32 `json:"rope_theta"`
	Begin       int     `json:"bos_token_id"`
	End         int     `json:"eos_token_id"`
}

type tokenizer struct {
	Special []struct{ ID int } `json:"added_tokens"`
	Model   struct {
		Vocab  map[string]int
		Merges []string
	}
}

// Convert returns a SmolLM2 model as GGUF. It gets this package's chat
// template, because its own drops tools and their calls.
func Convert(repository fs.FS) ([]byte, error) {
	var c config
	var t tokenizer
	if err := errors.Join(readJSON(repository, "config.json", &c), readJSON(repository, "tokenizer.json", &t)); err != nil {
		return nil, err
	}
	pieces := make([]string, len(t.Model.Vocab))
	for piece, id := range t.Model.Vocab {
		pieces[id] = piece
	}
	kinds := slices.Repeat([]int32{kindNormal}, len(pieces))
	for _, token := range t.Special {
		kinds[token.ID] = kindControl
	}
	tensors, err := readTensors(repository, c.Width/c.Heads)
	if err != nil {
		return nil, fmt.Errorf("model.safetensors: %w", err)
	}
	return encodeGGUF([]field{
		{"general.architecture", "llama"},
		{"llama.context_length", c.Window},
		{"llama.block_count", c.Blocks},
		{"llama.embedding_length", c.Width},
		{"llama.feed_forward_length", c.FeedForward},
		{"llama.attention.head_count", c.Heads},
		{"llama.attention.head_count_kv", c.KeyHeads},
		{"llama.attention.layer_norm_rms_epsilon", c.Epsilon},
		{"llama.rope.freq_base", c.RopeBase},
		{"tokenizer.chat_template", chatTemplate},
		{"tokenizer.ggml.model", "gpt2"},
		{"tokenizer.ggml.pre", "smollm"},
		{"tokenizer.ggml.tokens", pieces},
		{"tokenizer.ggml.token_type", kinds},
		{"tokenizer.ggml.merges", t.Model.Merges},
		{"tokenizer.ggml.bos_token_id", c.Begin},
		{"tokenizer.ggml.eos_token_id", c.End},
		{"tokenizer.ggml.add_bos_token", false},
	}, tensors), nil
}

func readJSON(repository fs.FS, name string, into any) error {
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

var ggufNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
)

// readTensors reads a safetensors file: a length, a JSON header, and the data.
func readTensors(repository fs.FS, headRows int) (tensors []tensor, err error) {
	file, err := fs.ReadFile(repository, "model.safetensors")
	if err != nil {
		return nil, err
	}
	var header map[string]struct {
		Dtype   string
		Shape   []uint64
		Offsets [2]int `json:"data_offsets"`
	}
	start := 8 + binary.LittleEndian.Uint64(file)
	if err := json.Unmarshal(file[8:start], &header); err != nil {
		return nil, err
	}
	delete(header, "__metadata__")
	for _, name := range slices.Sorted(maps.Keys(header)) {
		h := header[name]
		if h.Dtype != "BF16" {
			return nil, fmt.Errorf("%s is %s, not BF16", name, h.Dtype)
		}
		data := widen(file[start:][h.Offsets[0]:h.Offsets[1]])
		slices.Reverse(h.Shape)
		if strings.Contains(name, "q_proj") || strings.Contains(name, "k_proj") {
			data = interleave(data, int(h.Shape[0]), headRows)
		}
		tensors = append(tensors, tensor{ggufNames.Replace(name), h.Shape, data})
	}
	return tensors, nil
}

// widen turns bfloat16s into the float32s that they are the upper halves of. A
// llama.cpp built for any x86-64 runs those several times faster.
func widen(data []byte) []float32 {
	floats := make([]float32, len(data)/2)
	for i := range floats {
		floats[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(data[2*i:])) << 16)
	}
	return floats
}

// interleave shuffles the two halves of each head's rows together. Transformers
// rotates a row with its partner in the other half, llama.cpp with its neighbour.
func interleave(data []float32, rowLength, headRows int) (shuffled []float32) {
	for head := range slices.Chunk(data, headRows*rowLength) {
		rows := slices.Collect(slices.Chunk(head, rowLength))
		for i := range headRows / 2 {
			shuffled = append(append(shuffled, rows[i]...), rows[i+headRows/2]...)
		}
	}
	return shuffled
}
