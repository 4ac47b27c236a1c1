package xds

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"go.uber.org/zap"
)

// Rejection is something that a proxy refused, traced as far as it can be.
type Rejection struct {
	Key
	// Part is the path to the smallest part at fault, such as a host and then one of its Ingresses. It
	// is empty if the resource is at fault as a whole.
	Part []string `json:"part,omitempty"`
	// Digest is that of the first of Part, or else of the resource. It shows whether the fault has
	// been mended since.
	Digest Digest `json:"-"`
	// FailedTrial is set for a Secret that is at fault by itself. Without it, the fault may be in the
	// TLS options of a filter chain: Envoy checks those when the chain's last secret arrives, and
	// rejects that secret if they are wrong.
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
func (s *Server) Rejected() <-chan struct{} { return s.rejections.signal }

// TakeRejections returns those that have been traced since the last call.
func (s *Server) TakeRejections() []Rejection { return s.rejections.take() }

// rejectionInbox gathers the rejections of all streams until they are taken.
type rejectionInbox struct {
	signal chan struct{}

	mu      sync.Mutex
	byFault map[rejectionKey]Rejection
}

func (in *rejectionInbox) put(r Rejection) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.byFault == nil {
		in.byFault = map[rejectionKey]Rejection{}
	}
	in.byFault[rejectionKey{r.Key, strings.Join(r.Part, "\n")}] = r
	select {
	case in.signal <- struct{}{}:
	default:
	}
}

func (in *rejectionInbox) take() []Rejection {
	in.mu.Lock()
	defer in.mu.Unlock()
	taken := slices.SortedFunc(maps.Values(in.byFault), func(a, b Rejection) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), slices.Compare(a.Part, b.Part))
	})
	in.byFault = nil
	return taken
}

// reporter logs one proxy's rejections, and passes them on.
type reporter struct {
	clock *clock
	node  node
	log   *zap.Logger
	inbox *rejectionInbox

	last *Rejection
}

func (r *reporter) report(found Rejection) {
	found.Proxy, found.Time = r.node.id, r.clock.now
	r.last = &found
	r.log.Warn("proxy rejected a resource",
		zap.Stringer("resource", found.Key), zap.Strings("part", found.Part), zap.String("reason", found.Reason))
	// What an old Envoy cannot do is no reason to take it from the others.
	if r.node.supported {
		r.inbox.put(found)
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
