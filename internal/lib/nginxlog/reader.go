package nginxlog

import (
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/lintel-ingress/lintel/internal/lib/lines"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Reader finds the requests in logs. Its memory does not grow with them.
type Reader struct {
	Tally
	patterns []*pattern
}

// Tally counts what has been read.
type Tally struct {
	Requests int
	// Messages are the lines that ingress-nginx writes beside its access log.
	Messages int
	// Unreadable are the lines that are neither.
	Unreadable      int
	FirstUnreadable Position
}

// NewReader reads lines in a format, which may be nil, and in ingress-nginx's default one.
func NewReader(format *model.LogFormat) (*Reader, error) {
	usual, err := ParseFormat(DefaultFormat, model.EscapeDefault)
	r := &Reader{}
	switch {
	case err != nil:
		return nil, err
	case format == nil:
	case !format.Uses(uriVariables...):
		return nil, errors.New("the log's format has no path: it needs $request, $request_uri or $uri")
	case !format.Uses("status"):
		return nil, errors.New("the log's format has no $status")
	default:
		r.patterns = append(r.patterns, newPattern(format))
	}
	r.patterns = append(r.patterns, newPattern(usual))
	return r, nil
}

// message finds the controller's own log, its banner, nginx's error log, the default line of a TCP or UDP session,
// and what kubectl says of its choice of pod and container.
var message = regexp.MustCompile(`(?:^|\s)(?:[IWEF]\d{4} \d\d:\d\d:|\d{4}/\d\d/\d\d \d\d:\d\d:\d\d \[|-{20}|` +
	`Defaulted container "|Found \d+ pods, using |` +
	`NGINX Ingress controller|(?:Release|Build|Repository|nginx version): |\[[^]]*\] (?:TCP|UDP) \d{3} )`)

// Read calls visit for each request in a file, and stops at its first error.
func (r *Reader) Read(name string, in io.Reader, visit func(*Entry) error) error {
	return lines.Read(name, in, func(number int, line string) error {
		for _, p := range r.patterns {
			if matched, complete := p.read(line); complete {
				r.Requests++
				e := p.entry()
				e.Position = Position{name, number}
				return visit(e)
			} else if matched {
				return nil
			}
		}
		if message.MatchString(line[:min(len(line), 300)]) {
			r.Messages++
		} else if r.Unreadable++; r.Unreadable == 1 {
			r.FirstUnreadable = Position{name, number}
		}
		return nil
	})
}

// RequireRequests fails if no file has had a request.
func (t Tally) RequireRequests() error {
	switch {
	case t.Requests > 0:
		return nil
	case t.Unreadable == 0:
		return errors.New("the log has no request; with a label selector, kubectl logs needs --tail=-1")
	default:
		return fmt.Errorf("%s: neither this line nor any other is in the log's format: name ingress-nginx's ConfigMap "+
			"with --configmap, or give its log-format-upstream with --nginx-log-format", t.FirstUnreadable)
	}
}
