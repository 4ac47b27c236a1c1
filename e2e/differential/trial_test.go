package differential

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
)

// trial is a request, and the answer that a backend gives if the request reaches it.
type trial struct {
	site    *site
	secure  bool
	request request
	answer  answer
	// acceptUpgrade has the backend switch protocols if it is asked to.
	acceptUpgrade bool
	// faulty is set if the answer breaks HTTP's rules, so the backend does not reuse its connection.
	faulty bool
	// interim, unless 0, is a status that the backend sends first.
	interim int
	// cutShort has the backend hang up in the middle of the body.
	cutShort bool
	// forOldNginx are edits that make nginx 1.22 do what 1.27 would have done without them.
	forOldNginx []func(*trial)
	traits      []string
}

func (t *trial) scheme() string {
	if t.secure {
		return "https"
	}
	return "http"
}

// path is the request's, without its query.
func (t *trial) path() string {
	path, _, _ := strings.Cut(t.request.target, "?")
	return path
}

func (t *trial) String() string {
	r := t.request
	return fmt.Sprintf("%s %s://%s%.120q %s %.300q", r.method, t.scheme(), t.site.host, r.target, r.version, t.traits)
}

// asForNginx is the trial that nginx is given.
func (t *trial) asForNginx() *trial {
	edited := *t
	for _, edit := range t.forOldNginx {
		edit(&edited)
	}
	return &edited
}

var (
	versions   = []string{http10, http11, http20}
	http1      = []string{http10, http11}
	onlyHTTP11 = []string{http11}
	notHTTP10  = []string{http11, http20}
)

// text is a body that compresses, and in which a lost or moved part shows.
func text(size int) []byte {
	var body []byte
	for i := 0; len(body) < size; i++ {
		body = fmt.Appendf(body, "line %d\x00\xff\r\n", i)
	}
	return body[:size]
}

func newTrial(s *site, path, version string, secure bool, traits ...trait) *trial {
	t := &trial{
		site: s, secure: secure,
		request: request{method: "GET", target: path, version: version, message: message{
			header: fields{{"Host", s.host}},
		}},
		answer: answer{version: http11, status: http.StatusOK, reason: "OK", message: message{
			header: fields{{"Content-Type", "text/plain"}}, body: text(300), framing: sized,
		}},
	}
	for _, tr := range traits {
		if tr.fits(version) {
			tr.apply(t)
			t.traits = append(t.traits, tr.name)
		}
	}
	return t
}

// fixedTrials do not depend on the seed, so neither does the set of differences that must show.
func fixedTrials() []*trial { return slices.Concat(singleTraits(), everyPath(), telling()) }

// singleTraits try every trait by itself, in each version of HTTP.
func singleTraits() (trials []*trial) {
	add := func(s *site, path string, versions []string, tr trait) {
		for _, version := range versions {
			if tr.fits(version) {
				trials = append(trials, newTrial(s, path, version, s != secureSite && len(trials)%4 == 0, tr))
			}
		}
	}
	for _, kind := range kinds {
		for _, tr := range kind.traits {
			add(plainSite, "/a/", versions, tr)
			for _, s := range kind.alsoOn {
				add(s, s.paths[0], notHTTP10, tr)
			}
		}
	}
	return trials
}

// everyPath goes to each rule of each site, and to its edges.
func everyPath() (trials []*trial) {
	tails := []string{
		"", "x", "x/", "?", "?q=/", "x%20y%2B%2f//z?a=%20",
		"../exact", "..%2Fexact", `..\exact`, "..;v=1/exact", "/../exact",
	}
	for _, s := range sites {
		for _, path := range s.paths {
			for _, tail := range tails {
				for _, secure := range []bool{false, true} {
					trials = append(trials, newTrial(s, path+tail, versions[len(trials)%len(versions)], secure))
				}
			}
		}
	}
	return trials
}

// telling are combinations that matter, and that chance might leave out.
func telling() (trials []*trial) {
	header := func(lines string) trait { return each("request", setOnRequest, lines)[0] }
	for _, tr := range hosts {
		trials = append(trials, newTrial(pathsSite, "/dir", http11, false, tr))
	}
	for _, tr := range grpcRequests {
		trials = append(trials, newTrial(plainSite, "/", http20, true, tr), newTrial(pathsSite, "/", http20, true, tr))
	}
	for _, edited := range editedHeaders {
		trials = append(trials, newTrial(editingSite, "/", http11, false, declinedUpgrades[0], edited))
	}
	return append(trials,
		newTrial(editingSite, "/", http11, false, upgrades[0]),
		newTrial(pathsSite, "/", http11, false, expectContinue),
		newTrial(pathsSite, "/", http10, false, header("Connection: keep-alive")),
		newTrial(plainSite, "/", http10, false, header("Connection: keep-alive"), each("status", setStatus, 204)[0]),
		newTrial(plainSite, "/", http11, false, header("TE: gzip, trailers"), declinedUpgrades[0]))
}

// randomTrials combine traits.
func randomTrials(seed, sequence uint64, n int) (trials []*trial) {
	random := rand.New(rand.NewPCG(seed, sequence))
	for range n {
		s := plainSite
		if random.IntN(4) > 0 {
			s = pick(random, sites)
		}
		var traits []trait
		for _, kind := range kinds {
			for range kind.most {
				if tr := pick(random, kind.traits); !tr.alone && random.Float64() < kind.chance {
					traits = append(traits, tr)
				}
			}
		}
		path, version, secure := pick(random, s.paths), pick(random, versions), random.IntN(3) == 0
		trials = append(trials, newTrial(s, path, version, secure, traits...))
	}
	return trials
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
