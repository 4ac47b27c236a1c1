package describe

import (
	"fmt"
	"strings"

	"github.com/lintel-ingress/lintel/internal/model"
)

// AuthFilter is the name of the guard that a route's ExternalAuth filter makes.
const AuthFilter = "ExternalAuth filter"

// Listener names a listener that a Gateway or a ListenerSet has brought.
func Listener(l *model.Listener) string {
	return fmt.Sprintf("port %d of %s", l.PublicPort, l.Source.Object)
}

// Target names where a share of the traffic goes.
func Target(t model.Target) string {
	if t.Invalid {
		return "an unusable backend"
	}
	return Backend(t.Backend)
}

// Targets lists backends, with their shares if there are several.
func Targets(all []model.Target) string {
	names := make([]string, len(all))
	for i, t := range all {
		if names[i] = Target(t); len(all) > 1 {
			names[i] += fmt.Sprintf(" (%.4g%%)", Percent(t, all))
		}
	}
	return strings.Join(names, " and ")
}

// ClientValidation says what a listener asks of its clients' certificates, and is empty for nil.
func ClientValidation(v *model.ClientValidation) string {
	switch {
	case v == nil:
		return ""
	case v.Optional:
		return "optional, trusting " + v.Trust.Source.Object.String()
	default:
		return "required, trusting " + v.Trust.Source.Object.String()
	}
}

func (f *facts) authFilter(check *model.AuthCheck) {
	switch {
	case check == nil:
	case check.Backend.Service == "":
		f.add(true, AuthFilter, "its server is unusable")
	case check.GRPC:
		f.add(true, AuthFilter, "%s over gRPC", Backend(check.Backend))
	default:
		f.add(true, AuthFilter, "%s%s over HTTP", Backend(check.Backend), check.PathPrefix)
	}
}

// routeSettings are those that only the rules of a route have.
func (f *facts) routeSettings(to *model.Forward) {
	f.add(to.Timeout > 0, "timeouts", "%s for the whole request", to.Timeout)
	f.add(to.TryTimeout > 0, "timeouts", "%s for each attempt", to.TryTimeout)
	f.add(to.Retry.Backoff > 0, "retries", "with a backoff of %s", to.Retry.Backoff)
	for _, m := range to.Mirrors {
		name := Target(model.Target{Backend: m.Backend, Invalid: m.Backend.Service == ""})
		if m.Share > 0 {
			name += fmt.Sprintf(" (%.4g%%)", float64(m.Share)/1e4)
		}
		f.add(true, "mirror", "%s", name)
	}
	for _, t := range to.Targets {
		f.headers("request headers to "+Target(t), t.Request)
		f.headers("response headers from "+Target(t), t.Response)
	}
}
