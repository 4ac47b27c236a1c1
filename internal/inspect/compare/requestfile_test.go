package compare

import (
	"slices"
	"strings"
	"testing"
)

func TestAHeaderIsToldFromAMistypedURL(t *testing.T) {
	const first = "https://shop.example/\n"
	for _, header := range []string{"X-Original-URI:/cart", "X-Port:8080", "Referer: https://a.example/", "X-Empty:"} {
		got, err := ReadRequests("urls", strings.NewReader(first+header))
		if err != nil || len(got) != 1 || !slices.Equal(got[0].Headers, []string{header}) {
			t.Errorf("%q gives %+v and %v", header, got, err)
		}
	}
	for _, url := range []string{"localhost:8080", "shop:8080/a", "http:shop.example/a", "https:/shop.example", "wss://shop.example"} {
		if _, err := ReadRequests("urls", strings.NewReader(first+url)); err == nil || !strings.HasPrefix(err.Error(), "urls:2: write") {
			t.Errorf("%q gives %v", url, err)
		}
	}
}
