package launch

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// Run runs cmd to its end, and returns its exit status as a shell would.
//
// The terminal sends Ctrl-C and Ctrl-\ to the agent too, which may well carry
// on, so they do nothing here. SIGTERM and SIGHUP are passed on.
func Run(cmd *exec.Cmd) (status int, err error) {
	fromKeyboard, toPassOn := make(chan os.Signal, 1), make(chan os.Signal, 2)
	signal.Notify(fromKeyboard, os.Interrupt, syscall.SIGQUIT) // not signal.Ignore, which the agent would inherit
	defer signal.Stop(fromKeyboard)
	signal.Notify(toPassOn, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(toPassOn, syscall.SIGHUP)
	}
	defer signal.Stop(toPassOn)

	if err := cmd.Start(); err != nil {
		return 0, err
	}
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case sig := <-toPassOn:
			// This fails if the agent has just ended, and on Windows, where the
			// console has told the agent already.
			_ = cmd.Process.Signal(sig)
		case err := <-exited:
			if exit, ok := errors.AsType[*exec.ExitError](err); ok {
				return statusOf(exit), nil
			}
			return 0, err
		}
	}
}

func statusOf(exit *exec.ExitError) int {
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return exit.ExitCode()
}
