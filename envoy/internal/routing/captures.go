package routing

import (
	"github.com/lintel-ingress/lintel/internal/model"
)

// rewrittenPath is where rewrites.lua leaves the path that it has made.
const rewrittenPath = "%DYNAMIC_METADATA(" + Namespace + ":path)%"

// decodablePath passes the requests whose captures could need decoding. Only a script can decode, so they get
// a route of their own, and all other requests are spared the script.
var decodablePath = model.HeaderMatch{Name: ":path", Regex: `[^?]*(?:%|//).*`}
