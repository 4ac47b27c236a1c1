package describe

import "github.com/lintel-ingress/lintel/internal/model"

// The names of ModSecurity as a guard. They differ, so that diff shows a change of mode as a guard lost or gained.
const (
	Blocking  = "ModSecurity"
	Detecting = "ModSecurity, detection only"
)

// waf quotes no rule, as one may hold a token.
func (f *facts) waf(w *model.WAF) {
	if w == nil {
		return
	}
	name, rules, bodies := Detecting, "without", "no bodies"
	if w.Blocks {
		name = Blocking
	}
	if w.CoreRules {
		rules = "with"
	}
	if w.BodyLimit > 0 {
		bodies = "bodies up to " + Size(uint64(w.BodyLimit))
	}
	f.add(true, name, "%s the Core Rule Set, reading %s", rules, bodies)
}
