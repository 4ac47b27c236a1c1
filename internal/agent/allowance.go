package agent

import "sync"

// allowances bound the bytes that each owner holds.
type allowances struct {
	most int

	mu   sync.Mutex
	used map[string]int
}

// take reports whether the bytes fit. If so, they must be given back.
func (a *allowances) take(owner string, bytes int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.used[owner]+bytes > a.most {
		return false
	}
	a.used[owner] += bytes
	return true
}

func (a *allowances) give(owner string, bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.used[owner] -= bytes; a.used[owner] == 0 {
		delete(a.used, owner)
	}
}
