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
// or update fails. The paths must exist at the start.
func Watch(ctx context.Context, paths []string, namespace string, update func(*Set) error) error {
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
		pause(ctx, events, f, busy)
	}
	return nil
}

// pause waits until the next scan is due. A burst of events causes one scan.
func pause(ctx context.Context, events *fsnotify.Watcher, f *follower, busy bool) {
	wait := poll
	if busy {
		wait = settle
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			return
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
