package options

// What one Ingress may ask for.
const (
	MaxPaths      = 5000
	MaxAnnotation = 128 << 10
	// MaxUsers is the size of a password file, which travels to the agent with each request.
	MaxUsers = 256 << 10
	// MaxUnderWildcards bounds the paths without a host that each wildcard host repeats.
	MaxUnderWildcards = 50
	// MaxRepeated bounds the paths times the size of all that each path's routes repeat.
	MaxRepeated = 8 << 20
)
