package manifest

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/lintel-ingress/lintel/internal/object"
)

const (
	// settle is how long a file must stay as it is before it is read, so that a write is seen whole.
	settle = 50 * time.Millisecond
	// emptyGrace replaces settle for an empty file, which is what "command > file" starts with.
	emptyGrace = 2 * time.Second
	// linger is how long an object outlives its text. Editors move a file aside before they write it,
	// and people move objects between files.
	linger = 500 * time.Millisecond
)

// follower keeps the last good content of changing files. It is told the time, and never waits.
type follower struct {
	paths     []string
	namespace string
	files     map[string]*followed
	// listings holds the last good listing of each path.
	listings map[string]*listing
	// failed are the paths that could not be listed or looked at.
	failed []*File

	set     *Set
	leaving map[object.Ref]time.Time
}

type followed struct {
	info fs.FileInfo
	// due is when to read the file, or zero if it has been read.
	due  time.Time
	seen time.Time
	// content is in service.
	content *File
}

func newFollower(paths []string, namespace string) *follower {
	return &follower{paths: paths, namespace: namespace, files: map[string]*followed{},
		listings: map[string]*listing{}, leaving: map[object.Ref]time.Time{}}
}

// touch is for a write that may have left the size and time as they were.
func (f *follower) touch(path string) {
	if file := f.files[path]; file != nil {
		file.info = nil
	}
}

// scan looks at every file. It reports whether f.set changed, and whether something is left to do.
func (f *follower) scan(now time.Time) (changed, busy bool) {
	present, failed := f.list()
	changed = f.set == nil || !slices.EqualFunc(failed, f.failed, func(a, b *File) bool { return a.Problems[0] == b.Problems[0] })
	f.failed = failed
	var contents []*File
	for _, entry := range present {
		file, read := f.follow(entry, now)
		changed, busy = changed || read, busy || !file.due.IsZero()
		if file.content != nil {
			contents = append(contents, file.content)
		}
	}
	// A file that comes back at once, even broken, still has its last good content.
	maps.DeleteFunc(f.files, func(_ string, file *followed) bool { return now.Sub(file.seen) > linger })
	busy = busy || len(f.files) > len(present)
	contents = append(contents, failed...)
	for _, since := range f.leaving {
		changed = changed || now.Sub(since) >= linger
	}
	if changed = changed || len(contents) != f.set.files; changed {
		f.publish(merge(contents), now)
	}
	return changed, busy || len(f.leaving) > 0
}

// list falls back on the last listing of a path that is gone, as when a folder is being replaced.
func (f *follower) list() (present []listed, failed []*File) {
	seen := map[string]bool{}
	for _, path := range f.paths {
		l, err := list(path)
		if err != nil {
			failed = append(failed, unreadable(path, err))
		} else {
			failed = append(failed, l.failed...)
			if last := f.listings[path]; last != nil {
				l.keepUnreadable(last)
			}
			f.listings[path] = l
		}
		if l = f.listings[path]; l == nil {
			continue
		}
		for _, entry := range l.files {
			if !seen[entry.path] {
				seen[entry.path] = true
				present = append(present, entry)
			}
		}
	}
	return present, failed
}

func (f *follower) follow(entry listed, now time.Time) (file *followed, read bool) {
	if file = f.files[entry.path]; file == nil {
		file = &followed{}
		f.files[entry.path] = file
	}
	file.seen = now
	if !unchanged(file.info, entry.info) {
		file.info, file.due = entry.info, now.Add(settle)
		if entry.info.Size() == 0 {
			file.due = now.Add(emptyGrace)
		}
	}
	if file.due.IsZero() || f.set != nil && now.Before(file.due) {
		return file, false
	}
	next := ReadFile(entry.path, f.namespace)
	if after, err := os.Stat(entry.path); f.set != nil && err == nil && !unchanged(after, entry.info) {
		return file, false // It was written while we read it. The next scan sees that.
	}
	had := file.content != nil && len(file.content.Entries) > 0
	switch {
	case next.Foreign && (had || slices.Contains(f.paths, entry.path)):
		next = notManifest(next)
	case had && entry.info.Size() == 0:
		next = broken(entry.path, &fault{1, "the file is empty, as a failed command leaves it", "to remove its objects, delete the file or leave a comment in it"})
	}
	if had {
		next.keepGood(file.content)
	}
	file.content, file.due = next, time.Time{}
	return file, true
}

func unchanged(a, b fs.FileInfo) bool {
	return a != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// keepGood carries over the objects whose new text is unusable.
func (f *File) keepGood(last *File) {
	good, refused := map[object.Ref]bool{}, map[object.Ref]bool{}
	for _, e := range f.Entries {
		good[e.Ref], refused[e.Ref] = good[e.Ref] || !e.Refused, refused[e.Ref] || e.Refused
	}
	for _, e := range last.Entries {
		if !e.Refused && !good[e.Ref] && (f.Broken || f.Partial || refused[e.Ref]) {
			f.Entries = append(f.Entries, e)
		}
	}
}

func (f *follower) publish(next *Set, now time.Time) {
	maps.DeleteFunc(next.Entries, func(_ object.Ref, e *Entry) bool { return e.Refused })
	leaving := map[object.Ref]time.Time{}
	if f.set != nil {
		for ref, entry := range f.set.Entries {
			if next.Entries[ref] != nil {
				continue
			}
			since, known := f.leaving[ref]
			if !known {
				since = now
			}
			if now.Sub(since) < linger {
				next.Entries[ref], leaving[ref] = entry, since
			}
		}
	}
	f.set, f.leaving = next, leaving
}
