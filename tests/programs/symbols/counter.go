// A method with a function inlined into it, and a name that looks like a compiler's clone.
package main

type counter struct{ total int }

var calls int

func square(number int) int {
	calls++
	return number * number
}

//go:noinline
func (c *counter) add(number int) { c.total += square(number) }

//go:noinline
func cold() {}

func main() {
	new(counter).add(2)
	cold()
}
