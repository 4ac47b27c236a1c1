package upgrade

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// meaning matches the lines of a rendered chart that values decide: arguments, names and ports.
var meaning = regexp.MustCompile(`(?m)(- --.*|^  name: .*|\b(port|targetPort|nodePort|containerPort|hostPort): .*)$`)

func TestReleasedValuesKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	chart, oldChart := filepath.Join(testenv.Root(t), "deploy", "chart"), filepath.Join(released.Deploy, "chart")
	// Under `helm upgrade --reuse-values` the old chart's defaults replace the new one's, so that
	// every value that was added since is absent.
	reused := filepath.Join(testenv.Dir(t), "chart")
	testenv.Must(t, os.CopyFS(reused, os.DirFS(chart)))
	defaults, err := os.ReadFile(filepath.Join(oldChart, "values.yaml"))
	testenv.Must(t, err)
	testenv.WriteFile(t, reused, "values.yaml", defaults)

	examples, err := filepath.Glob(filepath.Join(released.Deploy, "values", "*.yaml"))
	testenv.Must(t, err)
	for _, values := range append(examples, filepath.Join(released.Deploy, "testdata", "everything.yaml")) {
		render := func(chart string) []string {
			return meaning.FindAllString(string(testenv.Output(t, "helm", "template", "lintel", chart, "--values", values)), -1)
		}
		want := render(oldChart)
		for _, chart := range []string{chart, reused} {
			got := render(chart)
			lost := slices.DeleteFunc(slices.Clone(want), func(line string) bool { return slices.Contains(got, line) })
			if len(lost) > 0 || len(want) == 0 {
				t.Errorf("%s with %s has lost %q", chart, filepath.Base(values), lost)
			}
		}
	}
}
