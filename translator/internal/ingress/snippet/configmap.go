package snippet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lintel-ingress/lintel/translator/internal/syntax"
)

// The keys of the ConfigMap that hold snippets.
const (
	HTTPKey     = "http-snippet"
	ServerKey   = "server-snippet"
	LocationKey = "location-snippet"
)

// ConfigMap is what can be served of the operator's snippets. ingress-nginx writes server-snippet and
// location-snippet behind an Ingress's own, so here too each pair is read as one text. A nil one is empty.
type ConfigMap struct {
	lookups map[string]*lookup
	// http has the directives of http-snippet that every server inherits.
	http, server, location []directive
}

// Outcome is what became of one of the ConfigMap's snippets.
type Outcome struct {
	Key string
	Notes
	// Annotations are what its tuning directives amount to.
	Annotations []Annotation
	// Err names the obstacles, and Offending quotes the first. All that does not depend on them is served.
	Err       error
	Offending string
	// Unenforced is set if what is left out would have acted on the requests for Ingresses.
	Unenforced bool
	// Served is set if any of it applies.
	Served bool
}

// ReadConfigMap reads the snippets among the ConfigMap's data.
func ReadConfigMap(data map[string]string) (*ConfigMap, []Outcome) {
	if data[HTTPKey]+data[ServerKey]+data[LocationKey] == "" {
		return nil, nil
	}
	c := &ConfigMap{lookups: map[string]*lookup{}}
	http, server, location := c.newReader(HTTPKey, data), c.newReader(ServerKey, data), c.newReader(LocationKey, data)
	http.define()
	// Only a location can give headers that depend on the request, and it would inherit these anyway.
	for _, r := range []*reader{http, server} {
		var mapped []directive
		r.directives = slices.DeleteFunc(r.directives, func(d directive) bool {
			moves := d.isEdit() && mentions(d, func(name string) bool { return c.lookups[name] != nil })
			if moves {
				mapped = append(mapped, d)
			}
			return moves
		})
		c.location = r.keepServable(c.location, mapped, Location)
	}
	c.location = location.keepServable(c.location, location.directives, Location)
	c.http = http.keepServable(nil, http.directives, Server)
	inLocation, _ := c.Parse("", Location)
	server.leaveOut(func(d directive) error { return sharesVariable(d, inLocation.Variables) })
	c.server = server.keepServable(c.http, server.directives, Server)[len(c.http):]
	return c, []Outcome{http.outcome(), server.outcome(), location.outcome()}
}

// Parse is the function Parse for an Ingress's snippet, with the ConfigMap's behind it.
func (c *ConfigMap) Parse(text string, context Context) (Snippet, error) {
	p := c.newParser(context)
	own := p.scan(text)
	before, after := c.around(own, context)
	if len(before)+len(after) == 0 {
		return p.parseDirectives(own)
	}
	whole, err := p.parseDirectives(slices.Concat(before, own, after))
	if text != "" && p.exhausted() {
		// A waiver serves what has been read, and that must include the operator's guards.
		offending := whole.Offending
		whole, _ = c.Parse("", context)
		whole.Offending = offending
	}
	alone, _ := c.newParser(context).parseDirectives(own)
	whole.Notes, whole.Annotations, whole.annotation = alone.Notes, alone.Annotations, &alone
	walk(slices.Concat(before, after), func(d directive) { whole.Growth += len(d.source) })
	return whole, err
}

// OfIngress is the snippet as it would be without the ConfigMap's.
func (s *Snippet) OfIngress() *Snippet {
	if s.annotation != nil {
		return s.annotation
	}
	return s
}

func (c *ConfigMap) newParser(context Context) *parser {
	p := newParser(context)
	if c != nil {
		p.lookups = c.lookups
	}
	return p
}

// around gives the operator's directives that stand before and after an Ingress's.
func (c *ConfigMap) around(own []directive, context Context) (before, after []directive) {
	switch {
	case c == nil || context == Auth:
		return nil, nil
	case context == Location:
		return nil, c.location
	}
	// nginx inherits each of these lists only into a block that has none of its own.
	inServer := slices.Concat(own, c.server)
	has := func(names ...string) bool {
		return slices.ContainsFunc(inServer, func(d directive) bool { return slices.Contains(names, d.name) })
	}
	return slices.DeleteFunc(slices.Clone(c.http), func(d directive) bool {
		return (d.name == "allow" || d.name == "deny") && has("allow", "deny") || d.name == "add_header" && has(d.name)
	}), c.server
}

// reader sorts the directives of one key into those that are served and those that are left out.
type reader struct {
	configMap  *ConfigMap
	key        string
	directives []directive
	// found collects the obstacles and the notes.
	found              *parser
	unenforced, served bool
}

func (c *ConfigMap) newReader(key string, data map[string]string) *reader {
	r := &reader{configMap: c, key: key, found: newParser(Server)}
	r.directives = r.found.scan(data[key])
	r.unenforced = r.found.failures > 0
	setKey(r.directives, key)
	return r
}

func setKey(directives []directive, key string) {
	for i := range directives {
		directives[i].key = key
		setKey(directives[i].block, key)
	}
}

func (r *reader) outcome() Outcome {
	err := r.found.verdict()
	return Outcome{Key: r.key, Notes: r.found.Notes, Annotations: r.found.Annotations,
		Err: err, Offending: r.found.Offending, Unenforced: r.unenforced, Served: r.served}
}

// definitions do nothing until another directive names them, and that one is reported.
var definitions = strings.Fields(`
	geoip2 limit_conn_zone limit_req_zone log_format lua_shared_dict map_hash_bucket_size map_hash_max_size
	proxy_cache_path split_clients types_hash_bucket_size types_hash_max_size upstream variables_hash_bucket_size
	variables_hash_max_size`)

// define takes the maps and geos out of http-snippet, and leaves what a server inherits.
func (r *reader) define() {
	r.directives = slices.DeleteFunc(r.directives, func(d directive) bool {
		switch {
		case slices.Contains(definitions, d.name):
			r.found.Ignored = append(r.found.Ignored, d.name)
		case d.name == "server" && !slices.ContainsFunc(d.block, namesHosts):
			r.found.fail(d, errors.New("no more ports are opened"))
		case d.isBlock && d.name == "map" && len(d.args) == 2 && plainName.MatchString(d.args[1]):
			r.add(d, parseMap(d))
		case d.isBlock && d.name == "geo" && len(d.args) > 0 && plainName.MatchString(d.args[len(d.args)-1]):
			r.add(d, parseGeo(d))
		default:
			return false
		}
		return true
	})
	r.leaveOut(func(d directive) error {
		if d.isBlock || d.scripted() {
			return errShape
		}
		return nil
	})
}

func namesHosts(d directive) bool { return d.name == "server_name" }

func (r *reader) add(d directive, l *lookup) {
	switch {
	case l.name == "connection_upgrade": // The usual WebSocket recipe asks for what happens anyway.
	case syntax.IsVariable(l.name) || l.name == "loggable":
		r.found.fail(d, fmt.Errorf("$%.40s is one of nginx's own variables", l.name))
		r.unenforced = true
	default:
		r.configMap.lookups[l.name], r.served = l, true
	}
}

// leaveOut drops the directives that have an obstacle.
func (r *reader) leaveOut(obstacle func(directive) error) {
	r.directives = slices.DeleteFunc(r.directives, func(d directive) bool {
		err := obstacle(d)
		r.found.fail(d, err)
		r.unenforced = r.unenforced || err != nil
		return err != nil
	})
}

// sharesVariable refuses what would close every path, as each snippet's variables are its own.
func sharesVariable(d directive, inLocation []string) error {
	if !mentions(d, func(name string) bool { return slices.Contains(inLocation, name) }) {
		return nil
	}
	return errors.New("a variable is also set in " + LocationKey)
}

func mentions(d directive, wanted func(variable string) bool) (found bool) {
	walk([]directive{d}, func(d directive) {
		for _, ref := range reference.FindAllString(strings.Join(d.args, " "), -1) {
			found = found || wanted(nameOf(ref))
		}
	})
	return found
}

// maxPasses bounds how often leaving something out may bring up another obstacle.
const maxPasses = 20

// keepServable returns those that are served already, followed by the directives that can join them.
func (r *reader) keepServable(served, directives []directive, context Context) []directive {
	for pass := 0; len(directives) > 0 && pass < maxPasses; pass++ {
		p := r.configMap.newParser(context)
		parsed, err := p.parseDirectives(slices.Concat(served, directives))
		if err == nil {
			r.served = true
			r.found.adopt(&parsed)
			r.found.Annotations = append(r.found.Annotations, parsed.Annotations...)
			return slices.Concat(served, directives)
		}
		// Later passes mostly find what follows from the first, such as a variable that nothing reads now.
		if pass == 0 {
			r.found.obstacles = append(r.found.obstacles, p.obstacles...)
		}
		directives, r.unenforced = without(directives, p.failed), true
	}
	return served
}

// without drops the outermost directives that hold a failure, and all that share a variable with them.
func without(directives []directive, failed map[position]bool) []directive {
	dropped := make([]bool, len(directives))
	for f := range failed {
		after, _ := slices.BinarySearchFunc(directives, f.at+1, func(d directive, at int) int { return d.at - at })
		if after > 0 && f.key == directives[0].key {
			dropped[after-1] = true
		}
	}
	if !slices.Contains(dropped, true) {
		dropped[likeliestCause(directives)] = true
	}
	dropDependents(directives, dropped)
	var kept []directive
	for i, d := range directives {
		if !dropped[i] {
			kept = append(kept, d)
		}
	}
	return kept
}

// dropDependents spreads from each dropped directive to those that name a variable which it sets.
func dropDependents(directives []directive, dropped []bool) {
	users := map[string][]int{}
	var pending []int
	for i, d := range directives {
		mentions(d, func(name string) bool {
			users[name] = append(users[name], i)
			return false
		})
		if dropped[i] {
			pending = append(pending, i)
		}
	}
	for ; len(pending) > 0; pending = pending[1:] {
		walk(directives[pending[0]:][:1], func(d directive) {
			if d.name != "set" || len(d.args) == 0 {
				return
			}
			for _, i := range users[nameOf(d.args[0])] {
				if !dropped[i] {
					dropped[i], pending = true, append(pending, i)
				}
			}
			delete(users, nameOf(d.args[0]))
		})
	}
}

// likeliestCause is for a failure of the whole snippet: a header that depends on a condition, or too many steps.
func likeliestCause(directives []directive) int {
	branches := func(d directive) bool { return d.name == "set" || d.isInnerEdit() }
	for i, d := range slices.Backward(directives) {
		if d.name == "if" && slices.ContainsFunc(d.block, branches) {
			return i
		}
	}
	for i, d := range slices.Backward(directives) {
		if d.isBlock || d.scripted() {
			return i
		}
	}
	return len(directives) - 1
}
