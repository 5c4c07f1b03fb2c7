package main

// Go's own linker then makes a dynamic program, as it does for one that imports net.
import _ "runtime/cgo"
