// Runs a command, and waits for it.
package main

import (
	"os"
	"syscall"
)

func main() {
	arguments := append([]string{"env"}, os.Args[1:]...)
	pid, _ := syscall.ForkExec("/usr/bin/env", arguments, &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	syscall.Wait4(pid, nil, 0, nil)
}
