package xds

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"
)

// Rejection is something that a proxy refused, traced as far as it can be.
type Rejection struct {
	Key
	// Part leads from one of the resource's parts down to the smallest at fault. It is empty if
	// the resource is at fault as a whole.
	Part []string `json:"part,omitempty"`
	// Digest is that of the first of Part, or else of the resource. It shows whether the fault has
	// been mended since.
	Digest Digest `json:"-"`
	// FailedTrial is set for a Secret that is at fault by itself. Envoy checks a chain's TLS options
	// only once its secrets arrive, and then rejects the last of those.
	FailedTrial bool   `json:"-"`
	Proxy       string `json:"proxy"`
	// Reason is Envoy's, without any content that it quoted.
	Reason string    `json:"reason"`
	Time   time.Time `json:"time"`
}

// rejectionKey merges what many proxies say of one fault.
type rejectionKey struct {
	Key
	part string
}

// Rejected is signalled when TakeRejections has something to return.
func (s *Server) Rejected() <-chan struct{} { return s.rejected }

// TakeRejections returns those that have been traced since the last call.
func (s *Server) TakeRejections() []Rejection {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := slices.SortedFunc(maps.Values(s.rejections), func(a, b Rejection) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), slices.Compare(a.Part, b.Part))
	})
	s.rejections = nil
	return taken
}

func (s *stream) report(r Rejection) {
	r.Proxy, r.Time = s.node.id, s.now
	s.lastRejection = &r
	s.log.Warn("proxy rejected a resource", zap.Stringer("resource", r.Key), zap.Strings("part", r.Part), zap.String("reason", r.Reason))
	if !s.node.supported {
		return // What an old Envoy cannot do is no reason to take it from the others.
	}
	server := s.server
	server.mu.Lock()
	defer server.mu.Unlock()
	if server.rejections == nil {
		server.rejections = map[rejectionKey]Rejection{}
	}
	server.rejections[rejectionKey{r.Key, strings.Join(r.Part, "\n")}] = r
	select {
	case server.rejected <- struct{}{}:
	default:
	}
}

var (
	// A schema error comes with a dump of the whole resource, before or after it.
	schemaError = regexp.MustCompile(`Proto constraint validation failed \((?:[^()\n]|\([^()\n]*\))*\)?`)
	// Whatever may be a dump, a quoted value, a key or a password hash.
	content = regexp.MustCompile(`(?s)-----BEGIN.*|\s\{\s.*|"(?:[^"\\]|\\.)*"?|\$\w+\$\S+|\{\w+\}\S+|[\w+/]{40,}=*`)
)

// filterReason makes Envoy's text safe to log and to show to a tenant.
func filterReason(text string) string {
	if found := schemaError.FindString(text); found != "" {
		text = found
	} else if before, _, dumped := strings.Cut(text, "goo.gle/debug"); dumped {
		text = before + "a schema error, which Envoy cut short and has in its log"
	}
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n")
	return cmp.Or(printable(content.ReplaceAllString(text, "[...]")), "no reason given")
}

// printable bounds text from a proxy and keeps control characters out of it.
func printable(text string) string {
	const limit = 400
	runes := make([]rune, 0, min(len(text), limit))
	for _, r := range text {
		if len(runes) == limit {
			break
		}
		if !unicode.IsPrint(r) {
			r = ' '
		}
		runes = append(runes, r)
	}
	return string(runes)
}
