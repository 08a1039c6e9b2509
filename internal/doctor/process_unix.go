//go:build unix

package doctor

import (
	"os"
	"os/exec"
	"syscall"
)

// detach gives cmd a process group of its own, and no terminal.
func detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// terminate and kill signal a detached process and its children, which may all have ended.
func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
