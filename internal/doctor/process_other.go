//go:build !unix

package doctor

import (
	"os"
	"os/exec"
)

// Without process groups and signals, only the process itself can be ended.

func detach(*exec.Cmd) {}

func terminate(p *os.Process) { kill(p) }

func kill(p *os.Process) { _ = p.Kill() } // it may have ended
