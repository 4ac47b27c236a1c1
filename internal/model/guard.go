package model

import (
	"net/netip"
	"slices"
	"time"
)

// Guards are what a request must pass, in the order of the fields.
type Guards struct {
	// Subject, unless empty, is a regex that the whole subject of the client certificate must
	// match, as RFC 2253 writes it. Others get 403.
	Subject   string     `json:"subject,omitempty"`
	RateLimit *RateLimit `json:"rateLimit,omitempty"`
	// Concurrency counts a request until its response has ended.
	Concurrency *ConcurrencyLimit `json:"concurrency,omitempty"`
	// Addresses answers 403 to those it does not admit.
	Addresses *AddressList `json:"addresses,omitempty"`
	WAF       *WAF         `json:"waf,omitempty"`
	Auth      *Auth        `json:"auth,omitempty"`
	Check     *AuthCheck   `json:"check,omitempty"`
}

// AuthCheck has the proxy itself ask a server, in one of Envoy's protocols for external authorization.
type AuthCheck struct {
	// Backend speaks the gRPC protocol if GRPC is set. Otherwise it gets a request like the client's, and 200 admits.
	Backend BackendID `json:"backend"`
	GRPC    bool      `json:"grpc,omitempty"`
	// PathPrefix goes before the client's path.
	PathPrefix string `json:"pathPrefix,omitempty"`
	// RequestHeaders go to the server beside Host and Authorization. For gRPC, none stands for all.
	RequestHeaders []string `json:"requestHeaders,omitempty"`
	// ResponseHeaders go from an HTTP server's answer to the backend, and none stands for all.
	ResponseHeaders []string `json:"responseHeaders,omitempty"`
	// MaxBody, unless zero, sends the body along, and answers 413 to a larger one.
	MaxBody uint16 `json:"maxBody,omitempty"`
}

// AddressList admits or refuses a client by the first rule that holds its address.
type AddressList struct {
	Rules []AddressRule `json:"rules"`
	// Otherwise is the verdict when no rule does.
	Otherwise bool `json:"otherwise"`
}

// AddressRule is a verdict on a range.
type AddressRule struct {
	Range netip.Prefix `json:"range"`
	Allow bool         `json:"allow"`
}

// Equal reports whether two lists, either of which may be nil, have the same rules.
func (l *AddressList) Equal(other *AddressList) bool {
	return l == other || l != nil && other != nil && l.Otherwise == other.Otherwise && slices.Equal(l.Rules, other.Rules)
}

// Admits gives the verdict on a client.
func (l *AddressList) Admits(client netip.Addr) bool {
	for _, r := range l.Rules {
		if r.Range.Contains(client.Unmap()) {
			return r.Allow
		}
	}
	return l.Otherwise
}

// RateLimit counts each client's requests to one Ingress, in the agent. Every rate must pass.
type RateLimit struct {
	// Owner is the Ingress, as namespace/name.
	Owner  string         `json:"owner"`
	Rates  []Rate         `json:"rates"`
	Exempt []netip.Prefix `json:"exempt,omitempty"`
	// Key, unless empty, tells clients apart in place of their address. A request for which it comes
	// out empty is not counted.
	Key Text `json:"key,omitempty"`
}

// Rate lets Burst+1 requests through at once, and then Requests in each Per.
type Rate struct {
	Requests uint32        `json:"requests"`
	Per      time.Duration `json:"per"`
	Burst    uint32        `json:"burst"`
}

// ConcurrencyLimit bounds the requests that each client has under way to one Ingress, in the agent.
type ConcurrencyLimit struct {
	// Owner is the Ingress, as namespace/name.
	Owner    string `json:"owner"`
	Requests uint32 `json:"requests"`
	// Status is the answer to one request more.
	Status int            `json:"status"`
	Exempt []netip.Prefix `json:"exempt,omitempty"`
	// Key is as in RateLimit.
	Key Text `json:"key,omitempty"`
}

// Auth is decided by the agent, to which it travels as JSON with each request.
// The two may be of different releases, so fields are only ever added.
type Auth struct {
	// Owner is the Ingress, as namespace/name.
	Owner string `json:"owner"`
	// Any admits a request that passes one of the checks below, instead of all.
	Any bool `json:"any,omitempty"`
	// Addresses is set only with Any.
	Addresses *AddressList  `json:"addresses,omitempty"`
	Basic     *BasicAuth    `json:"basic,omitempty"`
	External  *ExternalAuth `json:"external,omitempty"`
}

// BasicAuth checks a password.
type BasicAuth struct {
	Realm string `json:"realm,omitempty"`
	// Users are distinct and sorted by name.
	Users []User `json:"users"`
	// UserHeaders give the backend the name whose password matched. The client's own are always removed.
	UserHeaders []string `json:"userHeaders,omitempty"`
	// KeepAuthorization lets the backend see the password.
	KeepAuthorization bool `json:"keepAuthorization,omitempty"`
}

// User is an htpasswd entry.
type User struct {
	Name string `json:"name"`
	// Hash stays out of JSON, and so out of every dump of the model. The agent gets the hashes
	// beside the policy: see rundir.HashesKey.
	Hash string `json:"-"`
}

// ExternalAuth asks another server.
type ExternalAuth struct {
	// URL has a literal scheme and host.
	URL Text `json:"url"`
	// Via, unless nil, is the backend that answers for the URL's host. The agent reaches it through
	// the proxy, and dials nothing itself.
	Via *BackendID `json:"via,omitempty"`
	// Host replaces the URL's host name in the Host header.
	Host Text `json:"host,omitempty"`
	// Loopback lets the agent dial loopback and link-local addresses.
	Loopback bool `json:"loopback,omitempty"`
	// Method is empty unless the user gave one.
	Method string `json:"method,omitempty"`
	// Headers are set on the call, after the standard ones. An empty value removes the header.
	Headers []Header `json:"headers,omitempty"`
	// Copy takes headers from the answer to the backend. The client's own are always removed.
	Copy []HeaderCopy `json:"copy,omitempty"`
	// SignIn, unless empty, is where a 401 is sent, with the way back in ReturnParam unless the
	// URL already has that parameter.
	SignIn          Text   `json:"signIn,omitempty"`
	ReturnParam     string `json:"returnParam,omitempty"`
	AlwaysSetCookie bool   `json:"alwaysSetCookie,omitempty"`
	// CacheKey, unless empty, lets verdicts be kept for as long as Cache says.
	CacheKey Text        `json:"cacheKey,omitempty"`
	Cache    []CacheRule `json:"cache,omitempty"`
}

// HeaderCopy gives the backend, as To, what the auth server sent as From.
type HeaderCopy struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Prefix, such as "Bearer ", goes before a value that is not empty.
	Prefix string `json:"prefix,omitempty"`
}

// CacheRule keeps answers of one status, or of any if Status is 0.
type CacheRule struct {
	Status int           `json:"status,omitempty"`
	For    time.Duration `json:"for"`
}
