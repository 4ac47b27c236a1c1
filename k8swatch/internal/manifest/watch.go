package manifest

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
)

// poll finds what raises no event: edits on a network or container mount, and behind links.
const poll = time.Second

// Watch calls update with the objects in service, at once and after every change, until ctx ends
// or update fails. The paths must exist at the start. A channel that comes from rescans is closed
// once all that had been written by then is in service.
func Watch(
	ctx context.Context, paths []string, namespace string, rescans <-chan chan<- struct{}, update func(*Set) error,
) error {
	cleaned := make([]string, len(paths))
	for i, path := range paths {
		cleaned[i] = filepath.Clean(path)
		if l, err := list(path); err != nil {
			return fmt.Errorf("cannot read the manifests: %w", err)
		} else if len(l.files) == 1 && !l.files[0].info.Mode().IsRegular() {
			return fmt.Errorf("cannot watch %s: give a file or a folder, not a pipe or a device", path)
		}
	}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return fmt.Errorf("watch the manifests: %w", err)
	}
	defer func() { _ = events.Close() }()
	f := newFollower(cleaned, namespace)
	var waiting chan<- struct{}
	var asked time.Time
	for ctx.Err() == nil {
		changed, busy := f.scan(time.Now())
		if changed {
			if err := update(f.set); err != nil {
				return err
			}
		}
		for _, l := range f.listings {
			for _, folder := range l.folders {
				_ = events.Add(folder) // Polling covers a folder that cannot be watched.
			}
		}
		// A file that is written without a pause never settles, and must not keep the caller waiting.
		if waiting != nil && (!busy || time.Since(asked) > emptyGrace+poll) {
			close(waiting)
			waiting = nil
		}
		if rescan := pause(ctx, events, rescans, f, busy); rescan != nil {
			waiting, asked = rescan, time.Now()
		}
	}
	return nil
}

// pause waits until the next scan is due, and returns the request for it if there is one. A burst
// of events causes one scan.
func pause(
	ctx context.Context, events *fsnotify.Watcher, rescans <-chan chan<- struct{}, f *follower, busy bool,
) chan<- struct{} {
	wait := poll
	if busy {
		wait = settle
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-timer.C:
			return nil
		case rescan := <-rescans:
			return rescan
		case <-events.Errors: // Events were lost; a scan does not depend on them.
		case event := <-events.Events:
			if event.Has(fsnotify.Write) {
				f.touch(filepath.Clean(event.Name))
			}
			if !busy {
				busy = true
				timer.Reset(settle / 10)
			}
		}
	}
}
