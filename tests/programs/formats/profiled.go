// Writes a CPU profile and two memory profiles with Go's own profiler.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var (
	sum  int
	kept [][]byte
)

//go:noinline
func spin(context.Context) {
	for usage := new(syscall.Rusage); usage.Utime.Nano() < 2e8; syscall.Getrusage(syscall.RUSAGE_SELF, usage) {
		for round := 0; round < 1e7; round++ {
			sum += round
		}
	}
}

// It allocates 8 MiB and keeps 2.
//
//go:noinline
func allocate() {
	for index := range kept {
		kept[index] = make([]byte, 1<<20)
	}
	for index := 2; index < len(kept); index++ {
		kept[index] = nil
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	pprof.StartCPUProfile(create("cpu.pprof"))
	pprof.Do(context.Background(), pprof.Labels("job", "spin"), spin)
	pprof.StopCPUProfile()

	runtime.MemProfileRate = 1
	kept = make([][]byte, 8)
	allocate()
	runtime.GC()
	pprof.Lookup("heap").WriteTo(create("heap.pprof"), 0)
	pprof.Lookup("allocs").WriteTo(create("allocs.pprof"), 0)
}
