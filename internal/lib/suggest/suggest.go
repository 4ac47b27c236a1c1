// Package suggest finds the name that someone meant to type.
package suggest

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate closest to name, the earliest on a tie, and whether it is close
// enough to be a slip of the keyboard.
func Nearest(name string, candidates []string) (nearest string, slip bool) {
	best := -1
	name = strings.ToLower(name[:min(len(name), 256)])
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); best < 0 || d < best {
			nearest, best = candidate, d
		}
	}
	return nearest, best >= 0 && best <= max(2, len(name)/4)
}
