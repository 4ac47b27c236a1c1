package snippet

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// ErrorPage is an error_page directive. One of URL, Named and Path is set.
type ErrorPage struct {
	Statuses []int
	// Status is that of "=CODE", and OwnStatus is set by a bare "=".
	Status    int
	OwnStatus bool
	URL       model.Text
	// Named is a key of a server snippet's Named.
	Named, Path string
	// Written is the directive, for a problem to show.
	Written string
}

const maxErrorPages = 16

func (p *parser) errorPage(d directive) (err error) {
	if len(d.args) < 2 || len(p.ErrorPages) == maxErrorPages {
		return errShape
	}
	codes, target := d.args[:len(d.args)-1], d.args[len(d.args)-1]
	page := ErrorPage{Written: d.written()}
	if status, ok := strings.CutPrefix(codes[len(codes)-1], "="); ok {
		codes, page.OwnStatus = codes[:len(codes)-1], status == ""
		page.Status, _ = strconv.Atoi(status)
		if len(codes) == 0 || !page.OwnStatus && (page.Status < 200 || page.Status > 599) {
			return errShape
		}
	}
	for _, code := range codes {
		status, _ := strconv.Atoi(code)
		if status < 400 || status > 599 || status >= 494 && status <= 499 {
			return errors.New("only HTTP's own statuses from 400 to 599 can have a page")
		}
		page.Statuses = append(page.Statuses, status)
	}
	switch {
	case strings.HasPrefix(target, "@"):
		page.Named = target
	case absolute(target):
		if page.URL, err = syntax.Text(target); !slices.Contains(redirects, page.Status) {
			page.Status = http.StatusFound
		}
	case !strings.HasPrefix(target, "/") || !PlainPath(target):
		err = errors.New("the page must be a plain path, a URL or a named location")
	default:
		page.Path = target
	}
	if err == nil {
		p.ErrorPages = append(p.ErrorPages, page)
	}
	return err
}

// named reads a location that only error_page can reach.
func (p *parser) named(d directive, inherited []directive) error {
	if p.context != Server || p.inLocation {
		return errShape
	}
	var block Block
	p.locationBody(&block, d.block, inherited, nil)
	steps := block.Steps
	if len(steps) != 1 || steps[0].Answer == nil || len(steps[0].Answer.Addresses) > 0 {
		return errors.New("a named location can only return")
	}
	if p.Named == nil {
		p.Named = map[string][]Step{}
	}
	p.Named[d.args[0]] = steps
	return nil
}
