package manifest

import (
	"strings"
	"testing"

	"github.com/lintel-ingress/lintel/internal/problem"
)

func TestBinaryTextMustBeUTF8(t *testing.T) {
	const head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  key: !!binary "
	if f := Read("good.yaml", strings.NewReader(head+"b25l"), "default"); len(f.Problems) > 0 {
		t.Errorf("UTF-8 has the problems %v", f.Problems)
	}
	f := Read("odd.yaml", strings.NewReader(head+"/w=="), "default")
	if len(f.Problems) != 1 || f.Problems[0].Code != problem.ObjectInvalid || f.Problems[0].Line != 5 {
		t.Errorf("got %+v, want ObjectInvalid on line 5", f.Problems)
	}
}
