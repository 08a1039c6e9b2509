// Package tinymodel generates a language model with random weights, so that
// tests can run a real llama-server without a download.
//
// The server tokenizes, applies the chat template, caches and overflows as it
// does with any model. The replies are lower-case gibberish that runs to the
// output cap, so the model never calls a tool or writes a valid summary.
// For tests that need trained weights, [Convert] makes a file of SmolLM2's.
package tinymodel

import (
	_ "embed"
	"math/rand/v2"
	"slices"
)

// Window is the model's context length in tokens.
const Window = 8192

// width is the size of the embedding, the one head and the feed-forward layer.
const width = 32

//go:embed chatml.jinja
var chatTemplate string

// GGUF returns the model file, which is the same on every call.
func GGUF() []byte {
	vocab := newVocabulary()
	return encodeGGUF([]field{
		{"general.architecture", "llama"},
		{"general.name", "tiny"},
		{"llama.context_length", Window},
		{"llama.block_count", 1},
		{"llama.embedding_length", width},
		{"llama.feed_forward_length", width},
		{"llama.attention.head_count", 1},
		{"llama.attention.layer_norm_rms_epsilon", float32(1e-5)},
		{"tokenizer.chat_template", chatTemplate},
		{"tokenizer.ggml.model", "llama"},
		{"tokenizer.ggml.tokens", vocab.pieces},
		{"tokenizer.ggml.scores", vocab.scores},
		{"tokenizer.ggml.token_type", vocab.kinds},
		{"tokenizer.ggml.unknown_token_id", tokenUnknown},
		{"tokenizer.ggml.bos_token_id", tokenBegin},
		{"tokenizer.ggml.eos_token_id", tokenTurnEnd},
		{"tokenizer.ggml.add_space_prefix", false},
	}, weights(vocab))
}

func weights(vocab *vocabulary) []tensor {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func(name string, rows int) tensor {
		data := make([]float32, rows*width)
		for i := range data {
			data[i] = rng.Float32() - 0.5
		}
		return tensor{name, []uint64{width, uint64(rows)}, data}
	}
	ones := func(name string) tensor {
		return tensor{name, []uint64{width}, slices.Repeat([]float32{1}, width)}
	}

	// A zero row keeps a token out of the sampler's top k. Stray bytes would
	// make replies invalid UTF-8, and control tokens would end them by chance.
	output := random("output.weight", len(vocab.pieces))
	for id, kind := range vocab.kinds {
		if kind != kindNormal {
			clear(output.data[id*width:][:width])
		}
	}

	return []tensor{
		random("token_embd.weight", len(vocab.pieces)),
		ones("blk.0.attn_norm.weight"),
		random("blk.0.attn_q.weight", width),
		random("blk.0.attn_k.weight", width),
		random("blk.0.attn_v.weight", width),
		random("blk.0.attn_output.weight", width),
		ones("blk.0.ffn_norm.weight"),
		random("blk.0.ffn_gate.weight", width),
		random("blk.0.ffn_up.weight", width),
		random("blk.0.ffn_down.weight", width),
		ones("output_norm.weight"),
		output,
	}
}
