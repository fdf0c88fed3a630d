// Prints Go's version, and waits.
package main

import (
	"runtime"
	"syscall"
)

func main() {
	syscall.Write(1, []byte(runtime.Version()[len("go"):]+"\n"))
	syscall.Select(0, nil, nil, nil, &syscall.Timeval{Sec: 120})
}
