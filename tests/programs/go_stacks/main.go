// Spends CPU time on each side of the runtime's switches of stack. With an argument, it does nothing.
package main

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

type node struct{ next *node }

var (
	sum   int
	live  *node
	parts = []func(){plain, readsClock, growsStack, recovers, collects}
)

//go:noinline
func leaf() {
	for i := 0; i < 100000; i++ {
		sum += i
	}
}

func inlined() { leaf() }

//go:noinline
func plain() { inlined() }

//go:noinline
func readsClock() {
	for i := 0; i < 5000; i++ {
		sum += time.Now().Nanosecond()
	}
}

//go:noinline
func descend(depth int) {
	if depth > 0 {
		descend(depth - 1)
		return
	}
	largeFrame()
}

//go:noinline
func largeFrame() {
	var bytes [40000]byte
	sum += int(bytes[sum&0xff])
}

//go:noinline
func grower(done chan bool) {
	descend(100)
	done <- true
}

//go:noinline
func growsStack() {
	done := make(chan bool)
	for i := 0; i < 20; i++ {
		go grower(done)
		<-done
	}
}

//go:noinline
func afterFault() {
	recover()
	leaf()
}

//go:noinline
func faults(missing *node) { live = missing.next }

//go:noinline
func recovers() {
	defer afterFault()
	faults(nil)
}

//go:noinline
func collects() {
	if live == nil {
		for i := 0; i < 100000; i++ {
			live = &node{live}
		}
	}
	runtime.GC()
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

//go:noinline
func repeat(part func()) {
	for end := cpuTime() + 70*time.Millisecond; cpuTime() < end; {
		part()
	}
}

func main() {
	if len(os.Args) > 1 {
		return
	}
	for _, part := range parts {
		repeat(part)
	}
	// Go ends by a raw system call, which loses what came after the last save.
	repeat(plain)
	repeat(plain)
}
