// Go checks on which stack each signal arrives. This takes its preemption and fault signals in
// goroutines, and in a C thread that has an alternate stack of its own.
package main

/*
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

void goWork(void);

static void *call_back(void *unused) {
    sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
    goWork();
    return unused;
}

static void work_in_c_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, call_back, NULL);
    pthread_join(thread, NULL);
}

static void ignore_preemption(void) { signal(SIGURG, SIG_IGN); }
*/
import "C"

import (
	"fmt"
	"runtime"
	"sync"
)

var sink uint64

func fault() (recovered bool) {
	defer func() { recovered = recover() != nil }()
	var nothing *uint64
	sink = *nothing
	return
}

//export goWork
func goWork() {
	for round := 0; round < 20; round++ {
		x := uint64(1)
		for i := uint64(0); i < 10_000_000; i++ {
			x = (x^x>>29)*0x9e3779b97f4a7c15 + i
		}
		sink = x
		if !fault() {
			panic("no fault")
		}
		runtime.GC()
	}
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go func() { goWork(); group.Done() }()
	}
	C.work_in_c_thread()
	group.Wait()
	// The profiler must go on knowing the runtime once its mark is gone.
	C.ignore_preemption()
	if !fault() {
		panic("no fault")
	}
	fmt.Println("ok")
}
