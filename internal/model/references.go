package model

// Backends lists every backend that the route can send to, possibly more than once.
func (r *Route) Backends() []BackendID {
	var ids []BackendID
	if f := r.Forward; f != nil {
		for _, t := range f.Targets {
			if !t.Invalid {
				ids = append(ids, t.Backend)
			}
		}
		for _, m := range f.Mirrors {
			ids = append(ids, m.Backend)
		}
		if f.Mirror != nil {
			ids = append(ids, f.Mirror.Backend)
		}
	}
	if r.ErrorPages != nil {
		ids = append(ids, r.ErrorPages.Backend)
	}
	if a := r.Guards.Auth; a != nil && a.External != nil && a.External.Via != nil {
		ids = append(ids, *a.External.Via)
	}
	return ids
}
