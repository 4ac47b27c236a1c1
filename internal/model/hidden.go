package model

// HiddenHeaders lists, in lower case, the headers of a backend that nginx does not pass on. The proxy
// adds a Date of its own, and a route can still set any of them.
func HiddenHeaders() []string {
	return []string{
		"date", "x-pad",
		"x-accel-buffering", "x-accel-charset", "x-accel-expires", "x-accel-limit-rate", "x-accel-redirect",
	}
}
