package limits

import (
	"strings"

	"github.com/lintel-ingress/lintel/internal/problem"
)

// Cost is what routes make every proxy hold, and read again with each change to their table.
type Cost struct {
	Routes, Bytes int
	// Instructions is the size of the compiled regexes.
	Instructions int
}

// Plus is the sum of two costs.
func (c Cost) Plus(d Cost) Cost {
	return Cost{c.Routes + d.Routes, c.Bytes + d.Bytes, c.Instructions + d.Instructions}
}

// Times is the cost of n copies.
func (c Cost) Times(n int) Cost { return Cost{c.Routes * n, c.Bytes * n, c.Instructions * n} }

// Excessive reports whether the cost is more than one object may have.
func (c Cost) Excessive() bool {
	return c.Routes > MaxRoutes || c.Bytes > MaxRepeated || c.Instructions > MaxInstructions
}

// Copies is how many times the routes of a host count.
func Copies(host string) int {
	if strings.Contains(host, "*") {
		return WildcardCopies
	}
	return 1
}

// Split is the usual remedy for an Ingress that is over a limit.
const Split = "split it into several Ingresses"

// Exceeded is the problem of an object that is over a limit. It still lacks its field.
func Exceeded(message, fix string) problem.Problem {
	return problem.Problem{Code: problem.LimitExceeded, Message: message, Fix: fix}
}
