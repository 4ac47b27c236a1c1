package agent

import (
	"errors"

	"github.com/lintel-ingress/lintel/internal/model"
)

// The room grows with the request, as the operator chooses how large that may be. It holds an
// escaped URL, which can triple, beside a plain copy.
const (
	expansionBytes  = 64 << 10
	expansionFactor = 4
)

var errExpansion = errors.New("the policy's variables repeat too much of the request")

// expansion fills in texts that share one allowance. Once err is set, its results are unusable.
type expansion struct {
	*request
	room int
	err  error
}

func newExpansion(r *request) *expansion {
	return &expansion{request: r, room: expansionBytes + expansionFactor*r.size}
}

func (x *expansion) expand(text model.Text) string {
	return text.Expand(func(part model.Part) string {
		if x.err != nil {
			return ""
		}
		value := variables[part.Variable](x.request, part.Name)
		if x.room -= len(value); x.room < 0 {
			x.err = errExpansion
			return ""
		}
		return value
	})
}
