package differential

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// listing is one form that a difference on the manual's page takes. Each must be seen, or the test fails.
type listing struct {
	// row is the first cell of its row on the page.
	row        string
	conditions []condition
	// place is its file and line.
	place string
}

type condition func(difference) bool

func list(row string, conditions ...condition) listing {
	_, file, line, _ := runtime.Caller(1)
	return listing{row, conditions, fmt.Sprint(filepath.Base(file), ":", line)}
}

func (l listing) covers(d difference) bool {
	return !slices.ContainsFunc(l.conditions, func(holds condition) bool { return !holds(d) })
}

// in limits a listing to some aspects.
func in(aspects ...string) condition {
	return func(d difference) bool { return slices.Contains(aspects, d.aspect) }
}

// inAny limits it to one aspect of every header.
func inAny(aspect string) condition {
	return func(d difference) bool { return strings.HasPrefix(d.aspect, aspect) }
}

func nginxHas(values ...string) condition {
	return func(d difference) bool { return slices.Contains(values, d.nginx) }
}

func lintelHas(values ...string) condition {
	return func(d difference) bool { return slices.Contains(values, d.lintel) }
}

// lintelMakes holds if Lintel's value is this function of nginx's.
func lintelMakes(change func(string) string) condition {
	return func(d difference) bool { return d.lintel == change(d.nginx) }
}

func with(traits ...string) condition {
	return func(d difference) bool {
		return slices.ContainsFunc(d.traits, func(name string) bool { return slices.Contains(traits, name) })
	}
}

func sentOver(versions ...string) condition {
	return func(d difference) bool { return slices.Contains(versions, d.request.version) }
}

func on(sites ...*site) condition {
	return func(d difference) bool { return slices.Contains(sites, d.site) }
}

func withStatus(statuses ...int) condition {
	return func(d difference) bool { return slices.Contains(statuses, d.ofNginx.status) }
}

func not(c condition) condition { return func(d difference) bool { return !c(d) } }

// ownAnswer holds if the proxies answer by themselves, and relay nothing.
func ownAnswer(d difference) bool {
	return d.aspect != outcome && (len(d.ofNginx.arrivals) == 0 || d.faulty && d.ofNginx.status == 502)
}

// replacing is for lintelMakes. It takes old and new texts in turn.
func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
