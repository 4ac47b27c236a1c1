package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
)

// folder is a followed folder with a clock of its own.
type folder struct {
	*testing.T
	dir string
	f   *follower
	now time.Time
}

func newFolder(t *testing.T) *folder {
	dir := filepath.Join(t.TempDir(), "manifests")
	return &folder{T: t, dir: dir, f: newFollower([]string{dir}, "default"), now: time.Now()}
}

func (d *folder) do(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *folder) path(name string) string { return filepath.Join(d.dir, name) }

func (d *folder) write(name, text string) {
	d.do(os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	d.do(os.WriteFile(d.path(name), []byte(text), 0o600))
	d.f.touch(d.path(name))
}

// after lets time pass, and wants the hosts and problem codes in service.
func (d *folder) after(wait time.Duration, want string) {
	d.Helper()
	for end := d.now.Add(wait); !d.now.After(end); d.now = d.now.Add(settle / 2) {
		d.f.scan(d.now)
	}
	var got []string
	for _, e := range d.f.set.Entries {
		got = append(got, e.Object.(*networkingv1.Ingress).Spec.Rules[0].Host)
	}
	for _, p := range d.f.set.Problems {
		got = append(got, string(p.Code))
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want {
		d.Fatalf("got %q, want %q", got, want)
	}
}

func ingress(name, host string) string {
	return fmt.Sprintf("---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: %s}\nspec: {rules: [{host: %s}]}\n", name, host)
}

func TestOnlyManifestsAreRead(t *testing.T) {
	d := newFolder(t)
	d.write("a.yaml", ingress("a", "a"))
	d.write("team/b.YML", ingress("b", "b"))
	for _, name := range []string{".a.yaml.swp", "a.yaml~", "#a.yaml#", "a.yaml.bak", ".git/c.yaml", "README.md"} {
		d.write(name, "{{{")
	}
	d.do(os.Symlink("nowhere", d.path(".#a.yaml")))
	d.do(os.Symlink("..", d.path("team/loop")))
	d.after(0, "a b")
}

func TestLastGoodContentStaysInService(t *testing.T) {
	d := newFolder(t)
	d.write("a.yaml", ingress("a", "a1")+ingress("b", "b1"))
	d.after(0, "a1 b1")
	for _, step := range []struct{ text, want string }{
		{"spec: [", "FileInvalid a1 b1"},
		{"error: not found", "FileInvalid a1 b1"},
		{"", "FileInvalid a1 b1"},
		{strings.Replace(ingress("a", "a2"), "host", "hots", 1) + ingress("b", "b2"), "FieldUnknown a1 b2"},
		{strings.Replace(ingress("a", "a2"), "kind", "knid", 1) + ingress("b", "b3"), "ObjectInvalid a1 b3"},
		{ingress("a", "a3"), "a3"},
		{"# nothing for now\n", ""},
	} {
		d.write("a.yaml", step.text)
		d.after(2*emptyGrace, step.want)
	}
}

func TestSavingNeverRemovesAnObject(t *testing.T) {
	d := newFolder(t)
	d.write("a.yaml", ingress("a", "a1")+ingress("b", "b"))
	d.after(0, "a1 b")

	d.write("a.yaml", "") // Truncated, and then written in two parts.
	d.after(emptyGrace/2, "a1 b")
	d.write("a.yaml", ingress("a", "a2"))
	d.after(linger/2, "a2 b")
	d.write("a.yaml", ingress("a", "a2")+ingress("b", "b"))
	d.after(2*linger, "a2 b")

	d.do(os.Rename(d.path("a.yaml"), d.path("a.yaml~"))) // Moved aside, and written anew with a mistake.
	d.after(linger/2, "a2 b")
	d.write("a.yaml", "spec: [")
	d.after(2*linger, "FileInvalid a2 b")

	d.write("a.tmp", ingress("a", "a3")) // Replaced atomically, with b moved to another file.
	d.do(os.Rename(d.path("a.tmp"), d.path("a.yaml")))
	d.after(linger/2, "a3 b")
	d.write("b.yaml", ingress("b", "b"))
	d.after(2*linger, "a3 b")

	d.do(os.Remove(d.path("b.yaml")))
	d.after(2*linger, "a3")
}

func TestFolderThatVanishesKeepsItsContent(t *testing.T) {
	d := newFolder(t)
	d.write("a.yaml", ingress("a", "a"))
	d.after(0, "a")
	d.do(os.RemoveAll(d.dir))
	d.after(2*linger, "FileInvalid a")
	d.write("b.yaml", ingress("b", "b"))
	d.after(2*linger, "b")
}

func TestConfigMapVolumeSwap(t *testing.T) {
	d := newFolder(t)
	d.write("..v1/a.yaml", ingress("a", "a1"))
	d.do(os.Symlink("..v1", d.path("..data")))
	d.do(os.Symlink("..data/a.yaml", d.path("a.yaml")))
	d.after(0, "a1")
	d.write("..v2/a.yaml", ingress("a", "a2"))
	d.do(os.Symlink("..v2", d.path("..data_tmp")))
	d.do(os.Rename(d.path("..data_tmp"), d.path("..data")))
	d.after(2*settle, "a2")
}

func TestLastOfTwoObjectsIsServed(t *testing.T) {
	d := newFolder(t)
	d.write("a.yaml", ingress("a", "first")+ingress("same", "same"))
	d.write("b.yaml", ingress("a", "last")+ingress("same", "same"))
	d.after(0, "ObjectDuplicate last same")
	d.do(os.Remove(d.path("b.yaml")))
	d.after(settle, "first same")
}
