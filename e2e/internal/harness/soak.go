package harness

import (
	"cmp"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// Size is short, except under `make soak`.
func Size(short, long int) int {
	if os.Getenv("LINTEL_SOAK") != "" {
		return long
	}
	return short
}

// Random is a generator seeded by LINTEL_SEED, or by 1.
func Random(t testenv.TB) *rand.Rand {
	t.Helper()
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("LINTEL_SEED"), "1"), 10, 64)
	testenv.Must(t, err)
	t.Logf("LINTEL_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// Pick returns one of the choices.
func Pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
