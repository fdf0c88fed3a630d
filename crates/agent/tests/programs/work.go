// Three quarters of its time under one function, and a quarter under another. With an argument it makes garbage instead.
package main

import (
	"os"
	"time"
)

var sink int
var garbage []*int

func inlined() {
	for count := 0; count < 300000; count++ {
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

func main() {
	for started := time.Now(); time.Since(started) < 2*time.Second; {
		if len(os.Args) > 1 {
			litter()
		} else {
			threeQuarters()
			oneQuarter()
		}
	}
}
