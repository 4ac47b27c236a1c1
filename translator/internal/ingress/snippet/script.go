package snippet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/pattern"
)

// nginx runs if, set, rewrite and return for each request. Here they are run once for each way in
// which the conditions can fall, and what comes of each way is a Step.

func (d directive) scripted() bool {
	return d.isBlock == (d.name == "if") && slices.Contains([]string{"if", "set", "rewrite", "return", "break"}, d.name)
}

// branch is the state of the requests that have passed some tests.
type branch struct {
	when      []Test
	variables map[string]string
	// equal is what tests have shown of the request, which spares the branches that none can take.
	equal []equality
	// inner are the edits of the last if that held, as nginx forgets those of earlier ones.
	inner []directive
	// captures are those of the innermost if or location, until another regex is tried.
	captures groups
	// addresses are those of the location or limit_except that the requests are in.
	addresses []model.AddressRule
	// admitted has the clients that no geo block has refused.
	admitted *model.AddressList
	// stopped is set by a break outside any location, after which a rule is chosen as usual.
	stopped bool
}

func (b *branch) assign(name, value string) {
	variables := map[string]string{}
	maps.Copy(variables, b.variables)
	variables[name] = value
	b.variables = variables
}

func (b branch) and(tests ...Test) branch {
	b.when = slices.Concat(b.when, tests)
	return b
}

// runner runs the script of a snippet, or of one of its locations.
type runner struct {
	*parser
	outer []directive
	steps []Step
}

// maxWork bounds the bytes that a snippet's branches read between them.
const maxWork = 4 << 20

func (p *parser) exhausted() bool {
	if p.emitted > MaxRoutes || p.work > maxWork {
		p.fail(directive{}, fmt.Errorf(
			"it has more than %d answers, locations, rewrites and branches, or they are too long", MaxRoutes))
		return true
	}
	return false
}

// run ends each branch with a step, but for the one on which no condition held, which it returns.
func (r *runner) run(script []directive, b branch) (last branch, ended bool) {
	for i, d := range script {
		if r.exhausted() {
			break
		}
		if d.lookup != nil {
			b = r.lookUp(d, script[i+1:], b)
			continue
		}
		if d.name != "if" {
			if r.simple(d, &b) {
				return b, true
			}
			continue
		}
		test, reach, err := r.condition(d.args, b)
		if r.fail(d, err); err != nil || reach == pattern.Never {
			continue
		}
		held := b
		if held.captures = test.captures; reach == pattern.Sometimes {
			held = held.and(test.Test)
			held.equal = append(slices.Clip(held.equal), test.implies...)
		}
		b.captures = groups{}
		ended := r.block(d.block, &held)
		held.captures = groups{}
		switch {
		case reach == pattern.Always && ended:
			return held, true
		case reach == pattern.Always:
			b = held
		case held.stopped:
			r.emit(Step{}, held)
			test.Invert = !test.Invert
			b = b.and(test.Test)
		case !ended && (!maps.Equal(held.variables, b.variables) || !reflect.DeepEqual(held.inner, b.inner)):
			if last, ended := r.run(script[i+1:], held); !ended {
				r.emit(Step{}, last)
			}
			test.Invert = !test.Invert
			b = b.and(test.Test)
		}
	}
	return b, false
}

// block runs the body of an if, and reports whether it ended the script.
func (r *runner) block(body []directive, b *branch) (ended bool) {
	b.inner = nil
	for _, d := range body {
		switch {
		case d.isInnerEdit():
			b.inner = append(b.inner, d)
		case d.isBlock || !d.scripted() && !r.needless(d):
			r.fail(d, errShape)
		}
	}
	return slices.ContainsFunc(body, func(d directive) bool { return !d.isBlock && d.scripted() && r.simple(d, b) })
}

// stay ends the script, and leaves the path as it is.
func stay() *Rewrite { return &Rewrite{Target: model.Var(model.VarPath), Flag: Break} }

// simple runs a set, a rewrite, a return or a break, and reports whether it ended the script.
func (r *runner) simple(d directive, b *branch) (ended bool) {
	if d.name == "set" {
		r.fail(d, r.set(d, b))
		return false
	}
	var steps []Step
	var err error
	switch args := r.expanded(d, *b).args; {
	case d.name == "break" && len(args) > 0:
		err = errShape
	case d.name == "break" && r.context == Server && !r.inLocation:
		b.stopped = true
	case d.name == "break":
		steps = []Step{{Rewrite: stay()}}
	case d.name == "return":
		steps, err = r.parseReturn(args, b.captures)
	default:
		steps, err = r.parseRewrite(args)
		b.captures = groups{}
	}
	for _, step := range steps {
		err = cmp.Or(err, r.allowed(step, *b))
	}
	if r.fail(d, err); err != nil {
		return false
	}
	for _, step := range steps {
		if step.Rewrite != nil {
			step.Rewrite.Written = d.written()
		} else if step.Answer != nil {
			step.Answer.Key = d.key
		}
		r.emit(step, *b)
	}
	return d.name != "rewrite"
}

func (r *runner) allowed(step Step, b branch) error {
	switch {
	case r.context == Auth && (step.Answer == nil || step.Answer.Status >= http.StatusMultipleChoices):
		return errors.New("only a 2xx status, which admits the request, is supported in an auth-snippet")
	case step.Rewrite == nil:
	case step.Rewrite.Flag == Continue && slices.ContainsFunc(b.when, func(t Test) bool { return t.OfPath }):
		return errors.New("one that depends on a test of $uri needs last or break")
	case step.Rewrite.Flag != Break || r.context == Server && !r.inLocation:
		return step.Rewrite.followable()
	}
	return nil
}

func (r *runner) emit(step Step, b branch) {
	if r.emitted++; r.exhausted() {
		return
	}
	step.When, step.Admitted = slices.Concat(b.when, step.When), b.admitted
	if step.Answer != nil {
		step.Edits = r.answerEdits(b, step.Answer.Status)
	} else {
		step.Edits = r.edits(b)
	}
	r.steps = append(r.steps, step)
}
