// Three quarters of its time under one function, and a quarter under another. It ends after two seconds of CPU,
// unless its argument is "endless". With "litter" it makes garbage instead.
package main

import (
	"math/rand"
	"os"
	"syscall"
	"time"
)

var sink int
var garbage []*int

func inlined() {
	for count := rand.Intn(200000); count < 400000; count++ {
		sink += count * sink
	}
}

//go:noinline
func burn() { inlined() }

//go:noinline
func threeQuarters() { burn(); burn(); burn() }

//go:noinline
func oneQuarter() { burn() }

//go:noinline
func litter() { garbage = make([]*int, 10000); sink += time.Now().Nanosecond() }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	mode := os.Args[len(os.Args)-1]
	for mode == "endless" || cpuTime() < 2*time.Second {
		if mode == "litter" {
			litter()
		} else {
			threeQuarters()
			oneQuarter()
		}
	}
}
