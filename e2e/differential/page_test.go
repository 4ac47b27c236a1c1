package differential

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

const page = "docs/nginx-differences.md"

// pageRow is a row of a table on the page: the difference in bold, what nginx and Lintel do, and what to do.
var pageRow = regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\* \|(.*)\|$`)

func TestThePageHasExactlyTheListedDifferences(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), page))
	testenv.Must(t, err)
	var rows []string
	for _, match := range pageRow.FindAllStringSubmatch(string(text), -1) {
		row, cells := match[1], strings.Split(match[2], " | ")
		rows = append(rows, row)
		blank := func(cell string) bool { return strings.TrimSpace(cell) == "" }
		if len(cells) != 3 || slices.ContainsFunc(cells, blank) {
			t.Errorf("the row %q must say what nginx does, what Lintel does, and what to do", row)
		}
		if !slices.ContainsFunc(listed, func(l listing) bool { return l.row == row }) {
			t.Errorf("%s lists %q, which no trial is expected to show", page, row)
		}
	}
	for _, l := range listed {
		if !slices.Contains(rows, l.row) {
			t.Errorf("%s allows the difference %q, which %s does not list", l.place, l.row, page)
		}
	}
}
