package explain

import (
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Answer is what happens to a request, and why.
type Answer struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// Client is the address that guards judge, once trusted proxies have had their say.
	Client  string  `json:"client"`
	Outcome Outcome `json:"outcome"`
	// UnlikeNginx says how nginx would treat the URL, if that differs on any host.
	UnlikeNginx string `json:"unlikeNginx,omitempty"`

	// Listener is empty for the two that serve Ingresses. OtherListeners also have a host for the URL.
	Listener       string   `json:"listener,omitempty"`
	OtherListeners []string `json:"otherListeners,omitempty"`

	TLS *TLS `json:"tls,omitempty"`
	// Host is the name that takes the request: exact, a wildcard, or "*" for unclaimed hosts.
	Host string `json:"host,omitempty"`
	// Path is what rules are matched against, if normalising changed it.
	Path     string          `json:"normalisedPath,omitempty"`
	Rule     *Rule           `json:"rule,omitempty"`
	Guards   []Guard         `json:"guards,omitempty"`
	Backends []Backend       `json:"backends,omitempty"`
	Settings []describe.Fact `json:"settings,omitempty"`

	Candidates []Candidate `json:"candidates,omitempty"`
	// MoreCandidates counts further rules of the host, left out because their paths do not match.
	MoreCandidates int               `json:"moreCandidates,omitempty"`
	Problems       []problem.Problem `json:"problems,omitempty"`

	// Unseen says what of a cluster could not be read, and so what may make the answer wrong.
	Unseen []string `json:"unseen,omitempty"`

	// OnceComplete is the answer if what the files refer to, but lack, were there.
	OnceComplete *Answer `json:"onceComplete,omitempty"`
}

// Action is who answers a request.
type Action string

// The actions.
const (
	Forward     Action = "forward"
	Redirect    Action = "redirect"
	Respond     Action = "respond"
	Passthrough Action = "passthrough"
	// ErrorPage has Backends answer in place of Outcome.Status.
	ErrorPage Action = "errorPage"
)

// Outcome is what the client gets.
type Outcome struct {
	Action  Action `json:"action"`
	Summary string `json:"summary"`
	// Status is 0 when a backend chooses it.
	Status   int    `json:"status,omitempty"`
	Location string `json:"location,omitempty"`
	// URI and Host are what the backend is sent.
	URI  string `json:"uri,omitempty"`
	Host string `json:"host,omitempty"`
	// UnlessApproved, if not 0, is the status instead when the external auth server says 401.
	UnlessApproved int `json:"unlessApproved,omitempty"`
}

// Origin is where something is declared.
type Origin struct {
	model.Source
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// TLS is the handshake.
type TLS struct {
	SNI         string    `json:"sni,omitempty"`
	Certificate string    `json:"certificate"`
	Secret      Origin    `json:"secret,omitzero"`
	Subject     string    `json:"subject,omitempty"`
	Names       []string  `json:"names,omitempty"`
	NotAfter    time.Time `json:"notAfter,omitzero"`
	Why         string    `json:"why"`
	// ClientCertificate says what became of it, if one is asked for.
	ClientCertificate string `json:"clientCertificate,omitempty"`
}

// Rule is the route that takes the request.
type Rule struct {
	Origin
	Path       string   `json:"path,omitempty"`
	PathType   string   `json:"pathType,omitempty"`
	Service    string   `json:"service,omitempty"`
	Why        string   `json:"why,omitempty"`
	Conditions []string `json:"conditions,omitempty"`
	// Unmatched is set when no rule wants the request. The Origin then only lends it guards and headers.
	Unmatched bool `json:"unmatched,omitempty"`
	// Canary is the Ingress that gets some or all of these requests.
	Canary object.Ref `json:"canary,omitzero"`
}

// Verdict is what a guard makes of the request.
type Verdict string

// The verdicts.
const (
	Passes  Verdict = "passes"
	Refuses Verdict = "refuses"
	// Depends on something that only the running system knows.
	Depends Verdict = "depends"
	// Skipped means that another guard has decided already.
	Skipped Verdict = "skipped"
)

// Guard is a check on the request.
type Guard struct {
	describe.Fact
	Verdict Verdict `json:"verdict"`
	Why     string  `json:"why,omitempty"`
}

// Backend is where requests go.
type Backend struct {
	// Name is namespace/service:port, or host:port.
	Name    string           `json:"name"`
	Percent float64          `json:"percent"`
	Canary  bool             `json:"canary,omitempty"`
	Pods    []model.Endpoint `json:"pods"`
	DNS     *model.DNSTarget `json:"dns,omitempty"`
	// Invalid marks the share of a reference that leads nowhere, and says what becomes of it.
	Invalid string `json:"invalid,omitempty"`
}

// Candidate is a rule that does not get the request.
type Candidate struct {
	Origin
	Host   string `json:"host"`
	Rule   string `json:"rule,omitempty"`
	Reason string `json:"reason"`
}
