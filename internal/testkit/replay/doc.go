// Package replay holds the benchmarks whose figures the docs quote. They play
// a folder of saved conversations through the gateway, against the fake model:
//
//	HANDOFF_REPLAY=/absolute/folder go test ./internal/testkit/replay -run '^$' -bench . -benchtime 1x
//
// The folder holds Chat Completions request bodies, as .json or .json.gz. By
// default it is examples/.
package replay
