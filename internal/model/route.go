package model

import (
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/object"
	"github.com/lintel-ingress/lintel/internal/problem"
)

// Route is one answer to the requests that it matches. Exactly one of Forward, Redirect and
// Respond is set.
type Route struct {
	Source Source `json:"source,omitzero"`
	// Path and PathType are as declared, and empty on a route that no rule declares.
	Path     string `json:"path,omitempty"`
	PathType string `json:"pathType,omitempty"`
	// Service is the rule's Service, even when the route sends nothing there.
	Service string `json:"service,omitempty"`
	// ServicePort is that Service's port as the rule gives it, by name or by number.
	ServicePort string `json:"servicePort,omitempty"`
	// Canary is the Ingress that is an alternative for the rule, whether or not this route sends to it.
	Canary object.Ref `json:"canary,omitzero"`
	// Borrowed is set on the routes that a wildcard host repeats from the catch-all, for the names that
	// are more than one label below it.
	Borrowed bool `json:"borrowed,omitempty"`
	// Unmatched is set on the route for the requests that no rule and no defaultBackend wants. Its Source only
	// lends it guards and headers.
	Unmatched bool `json:"unmatched,omitempty"`
	// Why says, for people, why the route exists when it is not simply the rule.
	Why string `json:"why,omitempty"`
	// Problem is set on a route that answers 503 because of one. The access log has it.
	Problem problem.Code `json:"problem,omitempty"`

	Match Match `json:"match,omitzero"`
	// Captures is the regex, over the whole path or header, whose groups VarCapture names.
	Captures string `json:"captures,omitempty"`

	// Early edits the request before the guards see it.
	Early  HeaderEdits `json:"early,omitzero"`
	Guards Guards      `json:"guards,omitzero"`
	// MaxBody in bytes answers 413 to more; 0 is unlimited. An upgrade may have no body at all.
	MaxBody uint64 `json:"maxBody,omitempty"`

	Forward  *Forward  `json:"forward,omitempty"`
	Redirect *Redirect `json:"redirect,omitempty"`
	Respond  *Respond  `json:"respond,omitempty"`

	Response HeaderEdits `json:"response,omitzero"`
	// HSTS is the Strict-Transport-Security header on TLS connections.
	HSTS       string      `json:"hsts,omitempty"`
	ErrorPages *ErrorPages `json:"errorPages,omitempty"`
	// Pages are tried in order, before ErrorPages.
	Pages []Page `json:"pages,omitempty"`

	NoAccessLog bool   `json:"noAccessLog,omitempty"`
	Trace       *Trace `json:"trace,omitempty"`
}

// Scheme is what the client used. Empty matches both.
type Scheme string

// The schemes.
const (
	HTTP  Scheme = "http"
	HTTPS Scheme = "https"
)

// ClientCert is what a connection presented. Empty matches anything.
type ClientCert string

// The states of a client certificate.
const (
	CertAbsent    ClientCert = "absent"
	CertUntrusted ClientCert = "untrusted"
	CertTrusted   ClientCert = "trusted"
)

// Match holds when all of its parts do. Its regexes must match the whole value, and mean the same
// to Go and to RE2.
type Match struct {
	// Regex is tried on the path without its query, after dot segments are resolved and escaped
	// letters, digits and -._~ are decoded. Empty matches every path.
	Regex   string        `json:"regex,omitempty"`
	Scheme  Scheme        `json:"scheme,omitempty"`
	Headers []HeaderMatch `json:"headers,omitempty"`
	Query   []QueryMatch  `json:"query,omitempty"`
	Cookie  *CookieMatch  `json:"cookie,omitempty"`
	// Port is set when a route is only for connections to the HTTP port or to the HTTPS port,
	// whatever a proxy in front says of the scheme.
	Port       Scheme     `json:"port,omitempty"`
	ClientCert ClientCert `json:"clientCert,omitempty"`
	// OtherHandshake, on a Dedicated listener, holds for every connection except those whose SNI
	// picked the host of this name. CatchAll stands for an SNI that picked no other host.
	OtherHandshake string `json:"otherHandshake,omitempty"`
}

// AnySlash is a regex for a slash, as it is or escaped.
const AnySlash = `(?:/|%2[fF])`

// Unreserved characters have one spelling in a path, because the proxy decodes them before it matches.
func Unreserved(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
}

// HeaderMatch tests a header, or :authority, :method or :path (which has the query). A header that
// is missing reads as empty.
type HeaderMatch struct {
	Name string `json:"name"`
	// Regex is used unless it is empty, and Exact otherwise.
	Regex  string `json:"regex,omitempty"`
	Exact  string `json:"exact,omitempty"`
	Invert bool   `json:"invert,omitempty"`
}

// QueryMatch tests the first query parameter of a name, which must be present. Its value is not decoded.
type QueryMatch struct {
	Name  string `json:"name"`
	Regex string `json:"regex"`
}

// CookieMatch tests a cookie for a value.
type CookieMatch struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Redirect answers with a Location.
type Redirect struct {
	Status   int  `json:"status"`
	Location Text `json:"location"`
}

// Respond answers from the proxy.
type Respond struct {
	Status int    `json:"status"`
	Body   string `json:"body,omitempty"`
}

// Header is a name and a value.
type Header struct {
	Name  string `json:"name"`
	Value Text   `json:"value,omitempty"`
}

// HeaderEdits are applied in the order of the fields. A value that comes out empty is not sent.
type HeaderEdits struct {
	Remove []string `json:"remove,omitempty"`
	Set    []Header `json:"set,omitempty"`
	Add    []Header `json:"add,omitempty"`
}

// ErrorPages has a backend answer in place of responses with certain statuses, for GET requests.
type ErrorPages struct {
	Statuses []int `json:"statuses"`
	// LocalOnly leaves the answers of the route's own backend alone.
	LocalOnly bool      `json:"localOnly,omitempty"`
	Backend   BackendID `json:"backend"`
	// Headers tell that backend about the route.
	Headers []Header `json:"headers,omitempty"`
}

// Trace overrides the Edge's tracing.
type Trace struct {
	// Ratio, unless nil, turns tracing on with the Edge's ratio or, together with Off, turns it off.
	Ratio     *float64 `json:"ratio,omitempty"`
	Off       bool     `json:"off,omitempty"`
	Operation string   `json:"operation,omitempty"`
	// OperationText takes the place of Operation where the span's name depends on the request.
	OperationText Text `json:"operationText,omitempty"`
}

// Forward sends the request to a backend.
type Forward struct {
	// Targets share the requests by weight.
	Targets []Target `json:"targets"`
	// Rewrite, unless empty, replaces the path. The query is kept, unless Query changes it.
	Rewrite Text  `json:"rewrite,omitempty"`
	Query   Query `json:"query,omitzero"`
	// DecodeCaptures gives Rewrite the path's captures as nginx does: with single slashes, and only the escapes
	// that a path needs. They stay as they are if that would make a dot segment.
	DecodeCaptures bool `json:"decodeCaptures,omitempty"`
	// Host, unless empty, replaces the Host header.
	Host    Text        `json:"host,omitempty"`
	Request HeaderEdits `json:"request,omitzero"`

	// ReadTimeout is the longest wait for the backend; IdleTimeout, for either side.
	ReadTimeout time.Duration `json:"readTimeout"`
	IdleTimeout time.Duration `json:"idleTimeout"`
	// Timeout bounds the whole exchange, and TryTimeout each attempt. Zero is no bound.
	Timeout    time.Duration `json:"timeout,omitempty"`
	TryTimeout time.Duration `json:"tryTimeout,omitempty"`
	Retry      Retry         `json:"retry,omitzero"`
	// AddLength reads a body that has no length before the backend is contacted, and gives it one.
	// gRPC is left out. Buffer does the same, and also reads first a body that has a length.
	AddLength bool `json:"addLength,omitempty"`
	Buffer    bool `json:"buffer,omitempty"`
	// KiBPerSecond limits the responses of the route, together; 0 is unlimited.
	KiBPerSecond uint64 `json:"kibPerSecond,omitempty"`

	// HashBy lists the variables that pick the pod.
	HashBy   Text              `json:"hashBy,omitempty"`
	Affinity *Affinity         `json:"affinity,omitempty"`
	Mirror   *Mirror           `json:"mirror,omitempty"`
	Mirrors  []Mirror          `json:"mirrors,omitempty"`
	Rewrites *ResponseRewrites `json:"responseRewrites,omitempty"`
	Body     *BodyEdits        `json:"body,omitempty"`
}

// Target is a backend and its share.
type Target struct {
	Backend BackendID `json:"backend"`
	Weight  uint32    `json:"weight"`
	Canary  bool      `json:"canary,omitempty"`
	// Cookie, unless empty, is a Set-Cookie value that brings the client back to this target.
	Cookie string `json:"cookie,omitempty"`
	// Invalid marks the share of a reference that leads nowhere. Its requests get 500, and its
	// connections and datagrams are dropped. Backend is then zero.
	Invalid bool `json:"invalid,omitempty"`
	// Request and Response edit the headers of this target's share, after the route's own edits.
	Request  HeaderEdits `json:"request,omitzero"`
	Response HeaderEdits `json:"response,omitzero"`
}

// Retry says when another pod is tried.
type Retry struct {
	// Retries after the first attempt. A failure to connect is always one's cause.
	Retries uint32 `json:"retries,omitempty"`
	// Reset and Statuses also retry a request that the backend may have acted on. They hold for
	// idempotent methods, or for all with AnyMethod.
	Reset     bool     `json:"reset,omitempty"`
	Statuses  []uint32 `json:"statuses,omitempty"`
	AnyMethod bool     `json:"anyMethod,omitempty"`
	// Backoff is the least wait before a retry, where the proxy can keep to one.
	Backoff time.Duration `json:"backoff,omitempty"`
	// InvalidHeader extends Reset to a backend whose answer is malformed or ends within its headers.
	InvalidHeader bool `json:"invalidHeader,omitempty"`
}

// Affinity keeps a client on one pod with a cookie.
type Affinity struct {
	// Header, with Persistent, names the pod in the header of that Name, and sets no cookie.
	Header bool `json:"header,omitempty"`
	// Persistent names the pod in the cookie; otherwise the cookie is hashed.
	Persistent bool          `json:"persistent,omitempty"`
	Name       string        `json:"name"`
	Path       string        `json:"path"`
	Domain     string        `json:"domain,omitempty"`
	SameSite   string        `json:"sameSite,omitempty"`
	MaxAge     time.Duration `json:"maxAge,omitempty"`
	// Secure sets that attribute on the HTTP port too.
	Secure bool `json:"secure,omitempty"`
}

// MirroredHeader is "true" on the copy that a Mirror sends.
const MirroredHeader = "x-lintel-mirrored"

// Mirror sends a copy of each request and ignores the answer.
type Mirror struct {
	Backend BackendID `json:"backend"`
	// Host, unless empty, replaces the Host header of the copy.
	Host string `json:"host"`
	// Share is the part of the requests that are copied, in millionths. Zero stands for all.
	Share uint32 `json:"share,omitempty"`
}

// ResponseRewrites change headers that depend on the backend's answer.
type ResponseRewrites struct {
	// Location replaces a prefix of the Location and Refresh headers.
	Location *Replacement `json:"location,omitempty"`
	// CookieDomain replaces a whole Domain attribute, and CookiePath a prefix of Path.
	CookieDomain *Replacement `json:"cookieDomain,omitempty"`
	CookiePath   *Replacement `json:"cookiePath,omitempty"`
	// CookieFlags are tried in order, and only the first for a cookie applies.
	CookieFlags []CookieFlags `json:"cookieFlags,omitempty"`
	// Charset is added to a Content-Type of text that has no parameter.
	Charset string `json:"charset,omitempty"`
	// OnSuccess are constant headers, added to successes and redirects only.
	OnSuccess []Header `json:"onSuccess,omitempty"`
}

// CookieFlags changes the attributes of a cookie, or of any if Name is empty. Names are in lower case.
type CookieFlags struct {
	Name string `json:"name,omitempty"`
	// Attributes each remove the attribute From, and add To unless that is empty.
	Attributes []Replacement `json:"attributes"`
}

// Replacement is literal text and what takes its place.
type Replacement struct {
	From string `json:"from"`
	To   string `json:"to"`
}
