// Works under a profiler label until it is killed: in C, or with the argument "grow" on stacks that keep growing.
package main

/*
static volatile unsigned sink;
__attribute__((noinline)) static void spin(void) { for (int count = 0; count < 1000000; count++) sink += count; }
__attribute__((noinline)) static void in_c(void) { spin(); sink++; }
*/
import "C"

import (
	"context"
	"os"
	"runtime/pprof"
)

//go:noinline
func callC() { C.in_c() }

//go:noinline
func descend(depth int) int {
	var frame [512]int
	if frame[depth] = depth; depth == 0 {
		return 0
	}
	return descend(depth-1) + frame[depth/2]
}

func main() {
	pprof.Do(context.Background(), pprof.Labels("route", "/cart", "k8s.pod.name", "other"), func(context.Context) {
		done := make(chan int)
		for {
			if len(os.Args) > 1 {
				go func() { done <- descend(60) }()
				<-done
			} else {
				callC()
			}
		}
	})
}
