// Package limits says how much one object may ask of the proxies, which all tenants share.
package limits

// What one Ingress may ask for.
const (
	MaxPaths      = 5000
	MaxAnnotation = 128 << 10
	// MaxUsers is the size of a password file, which travels to the agent with each request.
	MaxUsers = 256 << 10
	// MaxUnderWildcards bounds the paths without a host that each wildcard host repeats. They may
	// also use only one part in UnderWildcardsShare of the next three limits.
	MaxUnderWildcards   = 50
	UnderWildcardsShare = 32
	// MaxRoutes bounds the paths and the steps of snippets, over all hosts and aliases.
	MaxRoutes = 16000
	// MaxRepeated bounds the bytes that those routes repeat, and MaxInstructions their regexes.
	MaxRepeated     = 8 << 20
	MaxInstructions = 1000000
	// EntryBytes is what a header or a status counts besides its text, as Envoy builds objects for each.
	EntryBytes = 64
	// RangeBytes is what an address range counts, on each host that has its list.
	RangeBytes = 32
	// WildcardCopies is how many times a host without an exact name counts. Every route table holds it, and
	// tables are not split below three times what they repeat, so every tenant's change reads that much.
	WildcardCopies = 3
	// MaxAuthorities bounds the CA bundles and revocation lists, of which each host or backend has a copy.
	MaxAuthorities = 16 << 20
	// MaxChain keeps a host's copy of a certificate near what a TLS host costs anyway.
	MaxChain = 160 << 10
	// MaxSearched is how many of an Ingress's Secrets are tried for a host that no tls entry lists.
	MaxSearched = 200
	// MaxHeaders leaves room for another Ingress's server snippet within Envoy's 1,000 for a route.
	MaxHeaders = 400
	// MaxVariables bounds how often one request is copied into headers.
	MaxVariables = 128
)
