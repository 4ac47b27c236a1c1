package ingress

import (
	"github.com/lintel-ingress/lintel/internal/model"
	"github.com/lintel-ingress/lintel/internal/problem"
	"github.com/lintel-ingress/lintel/translator/internal/annotation"
	"github.com/lintel-ingress/lintel/translator/internal/resolve"
)

func mirrorOf(l *location) *model.Mirror {
	o := l.options.Mirror
	if o.Origin == "" || o.NoBody {
		return nil
	}
	origin, ok := resolve.ParseOrigin(o.Origin)
	if !ok || resolve.Local(origin.Host) && !l.server.view.Flags().Loopback {
		l.server.report.Add(l.ing.Ref, problem.Problem{Code: problem.AnnotationInvalid, Annotation: annotation.Key("mirror-target"),
			Message: "its host is malformed or the proxy's own machine", Instead: "nothing is mirrored",
			Fix: "name another host"})
		return nil
	}
	id, inCluster := origin.Service(l.server.view)
	if !inCluster {
		id = model.BackendID{Host: origin.Host, Port: origin.Port, Variant: origin.Variant()}
	}
	id.Variant.SideCall = model.MirrorCall
	if timeout := l.options.Upstream.ReadTimeout; timeout < model.MaxSideCallTime {
		id.Variant.ReadTimeout = timeout
	}
	mirror := &model.Mirror{Backend: id, Host: origin.Host}
	if host, ok := l.constant(o.Host, "mirror-host"); ok && host != "" {
		mirror.Host = host
	}
	return mirror
}

// mirroredOnce keeps a mirror that leads back to the proxy from copying its own copies without end.
func mirroredOnce(route model.Route) []model.Route {
	copied := route.When(model.HeaderMatch{Name: model.MirroredHeader, Exact: "true"}).Forwarding(func(f *model.Forward) { f.Mirror = nil })
	copied.Why = "a mirror's copy is not mirrored again"
	return []model.Route{copied, route}
}
