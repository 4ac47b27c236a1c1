// Package compare sends the same requests to two controllers, and groups the differences in their answers by cause.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Model is what the new controller serves. It must not change meanwhile.
type Model interface {
	explain.Model
	Listeners() []*model.Listener
	Hosts() iter.Seq[*model.Host]
}

// Options say what is sent, and how.
type Options struct {
	Old, New Address
	// Methods are the only ones that are sent.
	Methods []string
	// Rate is the most requests in a second to each address, and Timeout the longest wait for one.
	Rate    float64
	Timeout time.Duration
	// Ignore names headers and other aspects that are not compared, in any case.
	Ignore []string
	// Client is the address that the controllers see, if that is not the machine's own.
	Client string
	// ExplainFlags make explain find the same objects.
	ExplainFlags []string
	// Progress is called at the start and after each request, one call at a time.
	Progress func(done, total, different int)
}

// workers is how many requests are under way at once, so that a slow one does not hold up the rest.
const workers = 8

// request is one request and, once it has been sent, what came of it.
type request struct {
	question explain.Question
	parsed   *simulate.Request

	sent, unanswered bool
	differences      []difference
	unsteady         []aspect
}

// Run compares the answers to the requests. If the context ends first, the report covers those that were sent.
func Run(ctx context.Context, m Model, questions []explain.Question, o Options) (*Report, error) {
	report := &Report{Old: o.Old.String(), New: o.New.String(), Groups: []*Group{}, SetAside: Counts{}, Skipped: Counts{}}
	requests, err := o.sendable(questions, report.Skipped)
	if err != nil {
		return nil, err
	}
	older, newer := newClient(o.Old, o), newClient(o.New, o)
	for _, c := range []*client{older, newer} {
		if err := c.reach(ctx, requests); err != nil {
			return nil, fmt.Errorf("%s cannot be reached: %w", c.address, err)
		}
	}
	o.Client = cmp.Or(o.Client, newer.local)
	var group errgroup.Group
	group.SetLimit(workers)
	var lock sync.Mutex
	done, different := 0, 0
	o.Progress(done, len(requests), different)
	for _, r := range requests {
		group.Go(func() error {
			if r.send(ctx, older, newer, o.Ignore); r.sent {
				lock.Lock()
				defer lock.Unlock()
				done, different = done+1, different+min(len(r.differences), 1)
				o.Progress(done, len(requests), different)
			}
			return nil
		})
	}
	err = group.Wait()
	report.fill(m, requests, o)
	return report, err
}

// sendable counts the requests that it leaves out.
func (o Options) sendable(questions []explain.Question, skipped Counts) (requests []*request, err error) {
	for _, q := range questions {
		parsed, err := explain.Parse(q)
		switch {
		case err != nil:
			return nil, err
		case !slices.Contains(o.Methods, parsed.Method):
			skipped["the method is not among --methods"]++
		case o.Old.socket(&parsed.Request) == "" || o.New.socket(&parsed.Request) == "":
			skipped["an address has no port for "+strings.ToUpper(string(parsed.Port))]++
		default:
			requests = append(requests, &request{question: q, parsed: &parsed.Request})
		}
	}
	if len(requests) == 0 {
		reasons := append(slices.Sorted(maps.Keys(skipped)), "none is left")
		return nil, errors.New("there is no request to send: " + strings.Join(reasons, "; "))
	}
	return requests, nil
}

// send repeats a request until no difference is left, or it has been steady for maxCalls.
func (r *request) send(ctx context.Context, older, newer *client, ignore []string) {
	var c calls
	ignored := func(a aspect) bool {
		return slices.ContainsFunc(ignore, func(name string) bool { return strings.EqualFold(name, string(a)) })
	}
	for range maxCalls {
		c.old, c.new = append(c.old, older.send(ctx, r.parsed)), append(c.new, newer.send(ctx, r.parsed))
		if ctx.Err() != nil {
			return
		}
		r.differences, r.unsteady = c.sort()
		r.differences = slices.DeleteFunc(r.differences, func(d difference) bool { return ignored(d.aspect) })
		if len(r.differences) == 0 {
			break
		}
	}
	r.unsteady = slices.DeleteFunc(r.unsteady, ignored)
	r.sent, r.unanswered = true, c.old[0].failed() && c.new[0].failed()
}
