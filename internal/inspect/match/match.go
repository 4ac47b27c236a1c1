// Package match tries the model's patterns.
package match

import "github.com/lintel-ingress/lintel/internal/inspect/simulate"

// Whole reports whether a pattern of the model matches all of a value.
func Whole(pattern, value string) bool { return simulate.Whole(pattern, value) }
