package xds

// Envoy waits for neither scopes nor their tables once it has a subscription to scopes. It would answer
// 404 from a scope whose table has yet to come, and from a listener whose scopes have, so both wait here.

// pushScopes goes after pushRoutes, so that a scope can follow its table without waiting for the ACK.
func (s *sender) pushScopes() {
	if s.subs.warmed.Seq == 0 {
		return
	}
	scopes, _ := s.subs.takeDirty(Scope)
	var ready []*Resource
	for _, r := range scopes {
		if s.subs.scopeMayGo(r) {
			ready = append(ready, r)
		} else {
			s.subs.of[Scope].dirty.push(r.Name)
		}
	}
	s.sendBatch(Scope, ready, s.subs.warmed.Seq)
}

// scopeMayGo is false for a scope that is in use, until the proxy has the table that it moves to.
func (s *subscriptions) scopeMayGo(r *Resource) bool {
	if r.after == "" || !s.of[Scope].versions[r.Name].serving {
		return true
	}
	table := s.warmed.Get(Key{Route, r.table})
	if table == nil {
		return true
	}
	// The scope named by After makes the proxy subscribe, so its ACK rules out an earlier subscription.
	v := s.of[Route].versions[r.table]
	return s.prerequisiteAccepted(r) && v.serving && v.digest == table.Digest && v.state != rejected
}

// hasScopes reports whether the proxy has the scopes that a listener routes by, and their tables.
func (s *subscriptions) hasScopes(listener *Resource) bool {
	if listener.scopePrefix == "" {
		return true
	}
	// A rejected table is waited for only while an earlier listener still serves its hosts.
	replaces := s.of[Listener].versions[listener.Name].serving
	for scope := range s.warmed.WithPrefix(Scope, listener.scopePrefix) {
		// resend clears the digest.
		v, table := s.of[Scope].versions[scope.Name], s.of[Route].versions[scope.table]
		if !v.serving || v.digest != scope.Digest || !table.serving && (replaces || table.state != rejected) {
			return false
		}
	}
	return true
}

// prerequisiteAccepted reports whether the proxy has accepted the resource that Spec.After names.
func (s *subscriptions) prerequisiteAccepted(r *Resource) bool {
	if r.after == "" {
		return true
	}
	prerequisite := s.warmed.Get(Key{r.Type, r.after})
	return prerequisite == nil || s.of[r.Type].versions[r.after].is(accepted, prerequisite)
}
