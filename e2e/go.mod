module github.com/handoff/handoff/e2e

go 1.26.0
