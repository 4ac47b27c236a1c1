package convert

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/lintel-ingress/lintel/internal/lib/terminal"
)

// WriteYAML writes the objects, for kubectl apply.
func (o *Objects) WriteYAML(w io.Writer) error {
	return errors.Join(writeAll(w, o.Gateways), writeAll(w, o.Routes))
}

func writeAll[M *Gateway | *Route](w io.Writer, manifests []M) error {
	for _, m := range manifests {
		data, err := yaml.Marshal(m)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(w, "---\n%s", data); err != nil {
			return err
		}
	}
	return nil
}

// Print says, for people, what became of each Ingress.
func (r *Report) Print(p *terminal.Printer) {
	var exact, differing int
	for _, v := range r.Ingresses {
		switch {
		case v.Stays != "":
			p.Printf("%s %s stays: %s\n", terminal.Red.Of("!"), v.Ingress, v.Stays)
		case len(v.Differences) == 0:
			exact++
			p.Printf("%s %s is converted\n", terminal.Green.Of("+"), v.Ingress)
		default:
			differing++
			p.Printf("%s %s is converted, and answers %s otherwise\n",
				terminal.Yellow.Of("~"), v.Ingress, terminal.Count(len(v.Differences), "request"))
			for _, d := range v.Differences {
				p.Printf("    %s\n      %s: was %s, now %s\n", strings.Join(append([]string{d.Method, d.URL}, d.Headers...), " "),
					d.Subject, cmp.Or(d.Before, "none"), cmp.Or(d.After, "none"))
			}
		}
	}
	r.printSettings(p)
	p.Printf("\n%d converted with no difference, %d with differences, %d left as they are.\n",
		exact, differing, len(r.Ingresses)-exact-differing)
	if exact+differing > 0 {
		p.Printf("Apply the objects, and then delete the converted Ingresses. Until then those keep their paths.\n")
	}
}

// printSettings has a line for each change, however many paths have it.
func (r *Report) printSettings(p *terminal.Printer) {
	paths := map[string]int{}
	for _, c := range r.Settings {
		paths[fmt.Sprintf("%s: was %s, now %s", c.Subject, cmp.Or(c.Before, "none"), cmp.Or(c.After, "none"))]++
	}
	if len(paths) > 0 {
		p.Printf("\n%s\n", terminal.Bold.Of("Settings that change"))
	}
	for _, line := range slices.Sorted(maps.Keys(paths)) {
		p.Printf("  %s (%s)\n", line, terminal.Count(paths[line], "path"))
	}
}
