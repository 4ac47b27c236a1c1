package xds

import "time"

// clock gives all parts of a stream the same time for one step, and learns from them when the next
// step is needed.
type clock struct {
	now, wake time.Time
}

func (c *clock) startStep() {
	c.now = time.Now()
	c.wake = c.now.Add(time.Hour)
}

// due reports whether a time has come. If it has not, there will be a step when it does.
func (c *clock) due(t time.Time) bool {
	if !t.After(c.now) {
		return true
	}
	if t.Before(c.wake) {
		c.wake = t
	}
	return false
}

// stepAgain asks for another step as soon as this one ends.
func (c *clock) stepAgain() { c.wake = c.now }
