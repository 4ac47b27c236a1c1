package agent

import (
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"time"
)

// dialTimeout is shared among the addresses of a name, so that a dead one leaves time for the next.
// It also ends a dial that outlives its request, as net/http lets them.
const dialTimeout = 10 * time.Second

func newTransport(dial dialFunc) *http.Transport {
	return &http.Transport{
		DialContext: dial,
		// ingress-nginx checks no certificate here, and Ingresses rely on that.
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: true, CipherSuites: cipherSuites()},
		TLSHandshakeTimeout:    dialTimeout,
		DisableCompression:     true,
		MaxIdleConns:           512,
		MaxIdleConnsPerHost:    callsRunning,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: 128 << 10,
	}
}

// cipherSuites are those of OpenSSL's default list that Go has. Go's own default leaves out RSA key
// exchange and CBC with SHA-256.
func cipherSuites() (ids []uint16) {
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		if !strings.Contains(suite.Name, "RC4") && !strings.Contains(suite.Name, "3DES") {
			ids = append(ids, suite.ID)
		}
	}
	return ids
}

func dialAnywhere() dialFunc { return (&net.Dialer{Timeout: dialTimeout}).DialContext }

func dialOutside() dialFunc {
	return (&net.Dialer{Timeout: dialTimeout, Control: refuseLocal}).DialContext
}

// refuseLocal sees the address after DNS, so a name cannot hide it.
func refuseLocal(_, address string, _ syscall.RawConn) error {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if !target.Addr().Unmap().IsGlobalUnicast() {
		return errors.New("an auth server may not have a loopback, link-local or multicast address")
	}
	return nil
}

// directAttempts is how often the agent tries an auth server that it dials itself. Behind a
// Service's address or a load balancer, each new connection can reach another pod.
const directAttempts = 3

// roundTrip sends a call, which has no body, until it is answered or out of attempts.
func roundTrip(transport *http.Transport, req *http.Request, attempts int) (*http.Response, error) {
	resp, err := transport.RoundTrip(req)
	if err != nil && attempts > 1 && req.Context().Err() == nil {
		return roundTrip(transport, req, attempts-1)
	}
	return resp, err
}
