package workers

import "time"

// PollDelay is how long to wait before looking again for something that has been awaited since a time.
// It starts short, as Envoy mostly answers in milliseconds.
func PollDelay(since time.Time) time.Duration {
	return min(max(time.Since(since)/4, 10*time.Millisecond), 2*time.Second)
}
