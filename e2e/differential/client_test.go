package differential

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// proxy is where nginx or Envoy listens.
type proxy struct {
	h.Client
	h2c string
}

// result is what both ends of an exchange saw.
type result struct {
	arrivals []arrival
	// answer has the status 0 if the proxy hung up, or reset the stream, in its place.
	answer
	interim []int
	// broken is set if the body did not end as announced.
	broken bool
}

// send makes one exchange, on a connection of its own. Whatever the proxy does is a result, unless it hangs.
func (p proxy) send(b *backends, t *trial) (*result, error) {
	conn, err := p.dial(t)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	x, r := b.begin(t), t.request
	headSeen := sync.OnceFunc(func() { close(x.headSeen) })
	defer headSeen()
	r.header = append(slices.Clip(r.header), field{exchangeHeader, x.id})
	got := &result{}
	if r.version == http20 {
		err = got.overHTTP2(conn, r, t.scheme(), headSeen)
	} else {
		err = got.overHTTP1(conn, r, headSeen)
	}
	got.arrivals, got.broken = b.end(x), err != nil && got.status != 0
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return nil, err
	}
	return got, nil
}

func (p proxy) dial(t *trial) (net.Conn, error) {
	address, protocol := p.HTTPAddress, "http/1.1"
	if t.request.version == http20 {
		address, protocol = cmp.Or(p.h2c, address), "h2"
	}
	if t.secure {
		address = p.HTTPSAddress
	}
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", address)
	if err != nil {
		return nil, err
	}
	if t.secure {
		conn = tls.Client(conn, &tls.Config{
			InsecureSkipVerify: true, ServerName: t.site.host, NextProtos: []string{protocol},
			CurvePreferences: []tls.CurveID{tls.X25519},
		})
	}
	return conn, conn.SetDeadline(time.Now().Add(testenv.Patience))
}

func (got *result) overHTTP1(conn net.Conn, r request, headSeen func()) error {
	// A proxy may answer before it has read the request, and then hang up.
	data := append(r.head(r.method+" "+r.target+" "+r.version), r.framedBody()...)
	go func() { _, _ = conn.Write(data) }()
	reader := bufio.NewReader(conn)
	for got.status == 0 {
		first, header, err := readHead(reader)
		if err != nil {
			return err
		}
		status, err := strconv.Atoi(first[1])
		if err != nil {
			return err
		}
		if status < http.StatusOK && status != http.StatusSwitchingProtocols {
			got.interim = append(got.interim, status)
			continue
		}
		got.version, got.status, got.reason, got.header = first[0], status, first[2], header
	}
	headSeen()
	switch {
	case got.status == http.StatusSwitchingProtocols:
		return got.echo(conn, reader)
	case bodiless(r.method, got.status):
		return nil
	}
	return got.readBody(reader, reader)
}

// echo takes for the body what comes back through an upgraded connection.
func (got *result) echo(conn net.Conn, reader io.Reader) error {
	const text = "\x00\xffGET / HTTP/1.1\r\n\r\n"
	if _, err := io.Copy(conn, strings.NewReader(text)); err != nil {
		return err
	}
	got.body = make([]byte, len(text))
	_, err := io.ReadFull(reader, got.body)
	return err
}
