package compare

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/simulate"
	"github.com/lintel-ingress/lintel/internal/model"
)

// Address is where a controller is reached.
type Address struct {
	text, host string
	// ports stand for 80 and 443. A scheme without one is not compared.
	ports map[model.Scheme]string
}

var addressForm = regexp.MustCompile(`^(?:(https?)://)?(\[[0-9A-Fa-f:.]+\]|[-\w.]+)(?::(\d+)(?:,(\d+))?)?/?$`)

// ParseAddress reads HOST, HOST:HTTP_PORT,HTTPS_PORT, or for one scheme alone http://HOST:PORT or https://HOST:PORT.
func ParseAddress(text string) (Address, error) {
	a := Address{text: text}
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		text = "[" + text + "]"
	}
	parts := addressForm.FindStringSubmatch(text)
	if parts == nil || parts[1] != "" && parts[4] != "" {
		return a, errors.New("write a host or an IP address, with any ports as in 127.0.0.1:8080,8443")
	}
	scheme, first, second := model.Scheme(parts[1]), parts[3], parts[4]
	switch a.host = strings.Trim(parts[2], "[]"); {
	case scheme != "":
		a.ports = map[model.Scheme]string{scheme: cmp.Or(first, usualPort(scheme))}
	case first != "" && second == "":
		return a, errors.New("give the ports for HTTP and HTTPS, as in 127.0.0.1:8080,8443, " +
			"or the scheme of this one, as in http://127.0.0.1:8080")
	default:
		a.ports = map[model.Scheme]string{
			model.HTTP: cmp.Or(first, usualPort(model.HTTP)), model.HTTPS: cmp.Or(second, usualPort(model.HTTPS)),
		}
	}
	for _, port := range a.ports {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return a, errors.New("write a port from 1 to 65535")
		}
	}
	return a, nil
}

func (a Address) String() string { return a.text }

func usualPort(scheme model.Scheme) string { return strconv.Itoa(int(simulate.UsualPort(scheme))) }

// socket is what to dial for a request, and empty if the address has no port for its scheme. Only the
// port is ever taken from a request, so nothing is sent to any other machine.
func (a Address) socket(r *simulate.Request) string {
	port := a.ports[r.Port]
	if port == "" {
		return ""
	}
	if _, asked := simulate.SplitAuthority(r.Authority); asked != "" && asked[1:] != usualPort(r.Port) {
		port = asked[1:]
	}
	return net.JoinHostPort(a.host, port)
}
