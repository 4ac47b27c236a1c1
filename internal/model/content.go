package model

// Query is what a rewrite puts before the client's query, with an ampersand between them.
type Query struct {
	Text Text `json:"text,omitempty"`
	// Replaces drops the client's query.
	Replaces bool `json:"replaces,omitempty"`
}

// IsZero reports whether the client's query is left as it is.
func (q Query) IsZero() bool { return len(q.Text) == 0 && !q.Replaces }

// BodyEdits replace text in the backend's answer while it streams. A compressed one is left alone.
type BodyEdits struct {
	// Substitutions ignore ASCII case. The earliest match wins, and of those at one place the first listed.
	Substitutions []Substitution `json:"substitutions"`
	// Types are media types in lower case. None stands for all.
	Types []string `json:"types,omitempty"`
	// Once makes each substitution at most once.
	Once bool `json:"once,omitempty"`
	// KeepValidators keeps Last-Modified and weakens the ETag, where both would be removed.
	KeepValidators bool `json:"keepValidators,omitempty"`
}

// Substitution is a text to find, and what takes its place. It does nothing if From comes out empty.
type Substitution struct {
	From Text `json:"from"`
	To   Text `json:"to,omitempty"`
}

// Page takes the place of an error. It is the proxy's own answer, unless it has a Fetch.
type Page struct {
	// ProxyStatuses are those of the proxy's own errors that it replaces, and BackendStatuses the backend's.
	ProxyStatuses   []int `json:"proxyStatuses,omitempty"`
	BackendStatuses []int `json:"backendStatuses,omitempty"`
	// Status is 0 to keep that of the error.
	Status   int      `json:"status,omitempty"`
	Location Text     `json:"location,omitempty"`
	Body     string   `json:"body,omitempty"`
	Headers  []Header `json:"headers,omitempty"`
	Fetch    *Fetch   `json:"fetch,omitempty"`
}

// Fetch asks a backend for a page. Only the answer to a GET is replaced in this way.
type Fetch struct {
	Backend BackendID `json:"backend"`
	Path    string    `json:"path"`
	// Host, unless empty, replaces the Host header.
	Host Text `json:"host,omitempty"`
}
