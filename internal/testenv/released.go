package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
)

// releasedCommit is release 0.1.0, with which every later one must work.
const releasedCommit = "8a74db073821e13be244bb850101f893a92c02fd"

// Release is what users have of an earlier release.
type Release struct {
	// Binary is the path of its controlplane, and Deploy that of its folder deploy.
	Binary, Deploy string
}

// Released builds the released commit from the repository's history, once, and keeps it under bin.
// That may download modules, so a package that uses Main must also call it before Main.
func Released(t TB) Release {
	t.Helper()
	root := Root(t)
	// Go passes over a folder whose name starts with a dot, and so over the old tests in it.
	dir := filepath.Join(root, "bin", ".released-"+releasedCommit[:7])
	release := Release{Binary: filepath.Join(dir, "controlplane"), Deploy: filepath.Join(dir, "deploy")}
	if _, err := os.Stat(release.Binary); err == nil {
		return release
	}
	// CI runs as root, which git distrusts in a clone of another user.
	git := []string{"-c", "safe.directory=" + root, "-C", root}
	lookUp := exec.Command(Program(t, "git"), append(git, "cat-file", "-e", releasedCommit)...)
	if out, err := lookUp.CombinedOutput(); err != nil {
		t.Fatalf("this test builds the released commit %s, which is not in the history of %s (%v: %s): "+
			"use a full clone, or run `git fetch --unshallow`", releasedCommit[:7], root, err, out)
	}
	Must(t, os.MkdirAll(filepath.Dir(dir), 0o755))
	source, err := os.MkdirTemp(filepath.Dir(dir), ".source")
	Must(t, err)
	defer os.RemoveAll(source)
	archive, built := filepath.Join(source, "source.tar"), filepath.Join(source, "built")
	Output(t, "git", append(git, "archive", "--output", archive, releasedCommit)...)
	Output(t, "tar", "-xf", archive, "-C", source)
	Output(t, "env", "CGO_ENABLED=0", "GOWORK=off", Program(t, "go"), "build", "-C", source, "-buildvcs=false",
		"-o", filepath.Join(built, "controlplane"), "./cmd/controlplane")
	Must(t, os.Rename(filepath.Join(source, "deploy"), filepath.Join(built, "deploy")))
	if err := os.Rename(built, dir); !os.IsExist(err) { // The tests of another package may have been faster.
		Must(t, err)
	}
	return release
}
