// Sleeps in a system call again and again, each time for the milliseconds that its argument gives.
package main

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

//go:noinline
func doze(millis int) {
	length := syscall.NsecToTimespec(int64(millis) * 1e6)
	syscall.Nanosleep(&length, nil)
}

func main() {
	millis, _ := strconv.Atoi(os.Args[1])
	fmt.Println("ready")
	for {
		doze(millis)
	}
}
