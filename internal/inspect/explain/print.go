package explain

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/lintel-ingress/lintel/internal/inspect/describe"
	"github.com/lintel-ingress/lintel/internal/lib/terminal"
	"github.com/lintel-ingress/lintel/internal/model"
)

// maxPodsShown applies to text. JSON has them all.
const maxPodsShown = 10

// Print writes the answer for people.
func (a *Answer) Print(p *terminal.Printer) {
	p.Printf("%s %s from %s\n", terminal.Bold.Of(a.Method), terminal.Bold.Of(a.URL), a.Client)
	a.printSteps(p)
	if a.OnceComplete != nil {
		p.Printf("\n%s\n", terminal.Bold.Of("With stand-ins for the objects and pods that the files lack:"))
		a.OnceComplete.printSteps(p)
	}
	if len(a.Candidates) > 0 {
		p.Printf("\n%s\n", terminal.Bold.Of("Other candidates"))
	}
	for _, c := range a.Candidates {
		p.Printf("  %s, %s %s\n      %s\n", c.Object, strings.TrimSpace(c.Host+" "+c.Rule), terminal.Dim.Of(c.place()), c.Reason)
	}
	if a.MoreCandidates > 0 {
		p.Printf("  and %d more, whose paths do not match\n", a.MoreCandidates)
	}
	if len(a.Problems) > 0 {
		p.Printf("\n%s\n", terminal.Bold.Of("Problems"))
	}
	for _, found := range a.Problems {
		p.Problem(found)
	}
	if len(a.Unseen) > 0 {
		p.Printf("\n")
		p.Unseen(a.Unseen)
	}
}

func (o Origin) place() string {
	if o.File != "" {
		return fmt.Sprintf("(%s:%d)", o.File, o.Line)
	}
	return "(" + cmp.Or(o.Field, "spec") + ")"
}

func row(p *terminal.Printer, label, format string, args ...any) {
	p.Printf("  %-12s ", terminal.Dim.Of(label))
	p.Printf(format+"\n", args...)
}

func (a *Answer) printSteps(p *terminal.Printer) {
	style := terminal.Green
	if a.Outcome.Status >= http.StatusBadRequest {
		style = terminal.Red
	}
	p.Printf("=> %s\n\n", style.Of(a.Outcome.Summary))
	if a.Listener != "" {
		row(p, "Listener", "%s", a.Listener)
	}
	if len(a.OtherListeners) > 0 {
		row(p, "Also on", "%s; choose with --gateway", strings.Join(a.OtherListeners, ", "))
	}
	if a.TLS != nil {
		a.TLS.print(p)
	}
	switch {
	case a.Host == model.CatchAll && (a.Listener != "" || a.Rule != nil && a.Rule.Object.Kind.IsRoute()):
		row(p, "Host", "no listener or route names it")
	case a.Host == model.CatchAll:
		row(p, "Host", "none of the served Ingresses names it")
	case a.Host != "":
		row(p, "Host", "%s", a.Host)
	}
	if a.Path != "" {
		row(p, "Path", "normalised to %s", a.Path)
	}
	if a.Rule != nil {
		a.Rule.print(p, len(a.Guards) > 0)
	}
	for _, g := range a.Guards {
		style := map[Verdict]terminal.Style{Passes: terminal.Green, Refuses: terminal.Red, Depends: terminal.Yellow}[g.Verdict]
		row(p, "Guard", "%s: %s", g.Name, g.Detail)
		row(p, "", "%s: %s", style.Of(string(g.Verdict)), cmp.Or(g.Why, "another guard has decided"))
	}
	if a.Outcome.Action == Forward {
		row(p, "Sent as", "%s %s, Host: %s", a.Method, a.Outcome.URI, a.Outcome.Host)
	}
	if a.UnlikeNginx != "" {
		row(p, "Unlike nginx", "%s", a.UnlikeNginx)
	}
	for _, b := range a.Backends {
		row(p, "Backend", "%s", b.summary())
		for _, pod := range b.Pods[:min(len(b.Pods), maxPodsShown)] {
			row(p, "", "%s", strings.TrimSpace(pod.Address.String()+" "+pod.Pod)+describe.PodRole(pod))
		}
		if more := len(b.Pods) - maxPodsShown; more > 0 {
			row(p, "", "and %d more", more)
		}
	}
	label := "Settings"
	for _, s := range a.Settings {
		row(p, label, "%s: %s", s.Name, s.Detail)
		label = ""
	}
}

func (t *TLS) print(p *terminal.Printer) {
	row(p, "Certificate", "%s, because %s", t.Certificate, t.Why)
	if !t.NotAfter.IsZero() {
		row(p, "", "for %s, until %s", cmp.Or(strings.Join(t.Names, ", "), t.Subject), t.NotAfter.Format(time.DateOnly))
	}
	if t.ClientCertificate != "" {
		row(p, "Client cert", "%s", t.ClientCertificate)
	}
}

// print names the object of an unmatched request only if its guards apply.
func (r *Rule) print(p *terminal.Printer, guarded bool) {
	var lines []string
	if !r.Object.IsZero() && (!r.Unmatched || guarded) {
		row(p, string(r.Object.Kind), "%s %s", r.Object.Key(), terminal.Dim.Of(r.place()))
	}
	if r.Path != "" {
		lines = append(lines, r.PathType+" "+r.Path)
	}
	if r.Why != "" {
		lines = append(lines, r.Why)
	}
	if len(r.Conditions) > 0 {
		lines = append(lines, "when "+strings.Join(r.Conditions, " and "))
	}
	label := "Rule"
	for _, line := range lines {
		row(p, label, "%s", line)
		label = ""
	}
}
