//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// images are built while the node starts. No registry is in reach, so the images of Go and Envoy
// are stand-ins made of this machine's programs.
type images struct {
	dir   string
	home  string
	built chan error
}

func buildImages(t *testing.T) *images {
	// Not a temporary folder: nothing should try to empty one in which the host's caches get mounted.
	i := &images{dir: "/var/lib/images", home: os.Getenv("HOME"), built: make(chan error, 1)}
	testenv.Must(t, os.Mkdir(i.dir, 0o700))
	// Otherwise buildah leaves lock files in /etc.
	t.Setenv("CONTAINERS_CONF", testenv.WriteFile(t, i.dir, "containers.conf",
		fmt.Appendf(nil, "[network]\nnetwork_backend = \"cni\"\nnetwork_config_dir = %q\n", i.dir+"/networks")))
	root, envoy := testenv.Root(t), testenv.Program(t, "envoy")
	go func() {
		var scope testenv.Scope
		i.built <- scope.Try(func() {
			i.buildLintel(&scope, root)
			i.run(&scope, "go", "build", "-tags=cluster", "-o", filepath.Join(i.dir, "echo"), "./echo")
			i.assemble(&scope, "echo", []string{filepath.Join(i.dir, "echo")}, `--entrypoint=["/bin/echo"]`)
			i.assemble(&scope, "envoy", []string{envoy, "/bin/sh", "/bin/sleep"}, "--env=PATH=/bin")
			for _, name := range []string{"lintel", "echo", "envoy"} {
				image := "localhost/" + name + ":test"
				i.buildah(&scope, "push", image, "docker-archive:"+filepath.Join(i.dir, name+".tar")+":"+image)
			}
		})
	}()
	return i
}

// buildLintel builds the project's Dockerfile. Its builder is lent this machine's toolchain and
// caches at their own paths, so that little is compiled again.
func (i *images) buildLintel(t testenv.TB, root string) {
	names := []string{"GOROOT", "GOMODCACHE", "GOCACHE"}
	paths := strings.Split(i.run(t, "go", append([]string{"env"}, names...)...), "\n")
	config := []string{"--env=PATH=/bin:" + paths[0] + "/bin", "--env=GOPROXY=off", "--env=GOTMPDIR=/src"}
	build := []string{"build", "--isolation=chroot", "--pull-never", "--tag=localhost/lintel:test",
		"--build-arg=BUILD_IMAGE=localhost/golang:test", "--build-arg=VERSION=test"}
	for n, name := range names {
		config = append(config, "--env="+name+"="+paths[n])
		build = append(build, "--volume="+paths[n]+":"+paths[n])
	}
	i.assemble(t, "golang", []string{"/bin/sh"}, config...)
	i.buildah(t, append(build, root)...)

	files := i.buildah(t, "mount", i.buildah(t, "from", "--pull-never", "localhost/lintel:test"))
	i.run(t, "cp", filepath.Join(files, "usr/local/bin/controlplane"), i.dir)
}

var libraries = regexp.MustCompile(`(/\S+) \(0x`)

// assemble makes an image with programs in /bin, the libraries that they need, and root certificates.
func (i *images) assemble(t testenv.TB, name string, programs []string, config ...string) {
	container := i.buildah(t, "from", "scratch")
	root := i.buildah(t, "mount", container)
	install := func(source, target string) { i.run(t, "install", "-D", source, filepath.Join(root, target)) }
	for _, program := range programs {
		install(program, "bin/"+filepath.Base(program))
		linked, _ := run(t, "ldd", program) // It fails for a static program, which needs nothing.
		for _, match := range libraries.FindAllStringSubmatch(linked, -1) {
			install(match[1], match[1])
		}
	}
	install("/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/ca-certificates.crt")
	i.buildah(t, append(append([]string{"config"}, config...), container)...)
	i.buildah(t, "commit", "--rm", container, "localhost/"+name+":test")
}

func (i *images) buildah(t testenv.TB, args ...string) string {
	return i.run(t, "buildah", append([]string{"--storage-driver=overlay", "--root=" + filepath.Join(i.dir, "storage")}, args...)...)
}

func (i *images) run(t testenv.TB, program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), "HOME="+i.home, "TMPDIR="+i.dir, "CGO_ENABLED=0")
	out, err := output(cmd)
	testenv.Must(t, err)
	return out
}

// load gives the images to containerd, and returns the path of a copy of the image's program.
func (i *images) load(t *testing.T) string {
	testenv.Must(t, <-i.built)
	archives, err := filepath.Glob(filepath.Join(i.dir, "*.tar"))
	testenv.Must(t, err)
	for _, archive := range archives {
		testenv.Output(t, "ctr", "--namespace=k8s.io", "images", "import", archive)
	}
	program := filepath.Join(i.dir, "controlplane")
	if version := string(testenv.Output(t, program, "version")); !strings.Contains(version, "test") {
		t.Errorf("the image's program does not have the version that it was built with: %s", version)
	}
	return program
}

// run returns a program's standard output, and if it fails an error with both of its outputs.
func run(t testenv.TB, program string, args ...string) (string, error) {
	return output(exec.Command(testenv.Program(t, program), args...))
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), err
}
