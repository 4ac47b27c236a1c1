package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/lintel-ingress/lintel/internal/testenv"
	"github.com/lintel-ingress/lintel/internal/testenv/apiserver"
)

// store is where a Stack's objects are: an API server, or files.
type store interface {
	Namespace(testenv.TB) string
	Apply(apiserver.Object) error
	Delete(apiserver.Object) error
}

// files keeps each object in a file of its own.
type files struct {
	dir, staging string
	namespaces   atomic.Uint32
}

func (f *files) Namespace(testenv.TB) string { return fmt.Sprint("ns", f.namespaces.Add(1)) }

func (f *files) Apply(object apiserver.Object) error {
	data, err := apiserver.Manifest(object)
	if err != nil {
		return err
	}
	staged := filepath.Join(f.staging, fileName(object))
	if err := os.WriteFile(staged, data, 0o600); err != nil {
		return err
	}
	return os.Rename(staged, filepath.Join(f.dir, fileName(object)))
}

func (f *files) Delete(object apiserver.Object) error {
	if err := os.Remove(filepath.Join(f.dir, fileName(object))); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func fileName(object apiserver.Object) string {
	return fmt.Sprintf("%T_%s_%s.json", object, object.GetNamespace(), object.GetName())[len("*v1."):]
}
