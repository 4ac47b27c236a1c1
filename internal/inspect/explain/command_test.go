package explain

import "testing"

// A byte that cannot be printed would be replaced on its way out, and the command would ask about another path.
func TestACommandAsksAboutTheSameURL(t *testing.T) {
	got := Question{URL: "https://ann:secret@shop.example/caf\xe9'$(id)\x1b"}.Command(nil)
	if want := `controlplane explain 'https://shop.example/caf%E9'\''$(id)%1B'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
