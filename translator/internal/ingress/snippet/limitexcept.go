package snippet

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

var methods = strings.Fields(
	"GET HEAD POST PUT DELETE MKCOL COPY MOVE OPTIONS PROPFIND PROPPATCH LOCK UNLOCK PATCH")

// limitExcept gives the steps of the methods that the directive does not list.
func (r *runner) limitExcept(d directive, script []directive, b branch) error {
	var listed []string
	for _, arg := range d.args {
		method := strings.ToUpper(arg)
		if !slices.Contains(methods, method) {
			return errShape
		}
		if listed = append(listed, method); method == "GET" {
			listed = append(listed, "HEAD")
		}
	}
	b.addresses = nil
	for _, inner := range d.block {
		if inner.isBlock || inner.name != "allow" && inner.name != "deny" {
			r.fail(inner, errShape)
		} else {
			r.fail(inner, addressRule(inner, &b.addresses))
		}
	}
	if len(listed) == 0 || len(b.addresses) == 0 {
		return errShape
	}
	b = b.and(Test{HeaderMatch: model.HeaderMatch{Name: ":method", Regex: strings.Join(listed, "|"), Invert: true}})
	if first := d.block[0]; first.name == "deny" && slices.Equal(first.args, []string{"all"}) {
		r.emit(Step{Answer: &Answer{Status: http.StatusForbidden}}, b)
		return nil
	}
	before := len(r.steps)
	if last, ended := r.run(script, b); !ended {
		r.emit(Step{}, last)
	}
	for i := range r.steps[before:] {
		step := &r.steps[before+i]
		if step.Answer != nil {
			step.Answer.Addresses = b.addresses
		} else if step.Rewrite != nil && step.Rewrite.Flag != Break {
			return errors.New("its addresses cannot follow a rewrite to another rule")
		}
	}
	return nil
}
