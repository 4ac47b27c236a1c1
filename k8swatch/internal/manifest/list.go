package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// listing is what a path holds now.
type listing struct {
	files []listed
	// folders are all that a watcher must watch.
	folders []string
	// failed are the files and folders below the path that could not be looked at.
	failed []*File
	// visited holds real paths, so that a loop of links ends.
	visited map[string]bool
}

type listed struct {
	path string
	info fs.FileInfo
}

// list finds the manifests under a folder at any depth, in the order of their names. A file that
// is named outright is taken whatever it is called.
func list(root string) (*listing, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return &listing{files: []listed{{root, info}}, folders: []string{filepath.Dir(root)}}, nil
	}
	l := &listing{visited: map[string]bool{}}
	return l, l.folder(root)
}

func (l *listing) folder(path string) error {
	actual, err := filepath.EvalSymlinks(path)
	if err != nil || l.visited[actual] {
		return err
	}
	l.visited[actual] = true
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	l.folders = append(l.folders, path)
	for _, entry := range entries {
		// Hidden names cover .git, editors' swap and lock files, and the inside of a ConfigMap volume.
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		below := filepath.Join(path, entry.Name())
		wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(below)))
		info, err := os.Stat(below)
		switch {
		case err == nil && info.IsDir():
			if err := l.folder(below); err != nil {
				l.failed = append(l.failed, unreadable(below, err))
			}
		case !wanted:
		case err != nil:
			l.failed = append(l.failed, unreadable(below, err))
		case info.Mode().IsRegular():
			l.files = append(l.files, listed{below, info})
		}
	}
	return nil
}

// keepUnreadable lists again what was in a folder, or behind a link, that can no longer be read.
func (l *listing) keepUnreadable(last *listing) {
	for _, failure := range l.failed {
		for _, file := range last.files {
			if file.path == failure.Name || strings.HasPrefix(file.path, failure.Name+string(filepath.Separator)) {
				l.files = append(l.files, file)
			}
		}
	}
}
