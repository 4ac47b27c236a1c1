package differential

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// exchangeHeader tells the backend which exchange a request belongs to.
const exchangeHeader = "X-Exchange"

// exchange is a trial on its way through one proxy.
type exchange struct {
	*trial
	id string
	// headSeen is closed once the client has the answer's header, or has given up.
	headSeen chan struct{}

	mu       sync.Mutex
	arrivals []arrival
}

// arrival is a whole request that a backend has read.
type arrival struct {
	request
	service string
}

// backends play the answer of whichever exchange a request names.
type backends struct {
	exchanges sync.Map
	lastID    atomic.Uint64
}

func (b *backends) begin(t *trial) *exchange {
	// One width, so that both proxies get requests of one size.
	x := &exchange{trial: t, id: fmt.Sprintf("%08d", b.lastID.Add(1)), headSeen: make(chan struct{})}
	b.exchanges.Store(x.id, x)
	return x
}

func (b *backends) end(x *exchange) []arrival {
	b.exchanges.Delete(x.id)
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.arrivals)
}

// serve is a pod of the named Service.
func (b *backends) serve(service string) func(net.Conn) {
	return func(conn net.Conn) {
		for r := bufio.NewReader(conn); ; {
			first, header, err := readHead(r)
			got := request{message: message{header: header}, method: first[0], target: first[1], version: first[2]}
			if err != nil || got.readBody(r, http.NoBody) != nil {
				return
			}
			found, ok := b.exchanges.Load(header.get(exchangeHeader))
			if !ok {
				return
			}
			x := found.(*exchange)
			got.header = header.without(exchangeHeader)
			x.mu.Lock()
			x.arrivals = append(x.arrivals, arrival{got, service})
			x.mu.Unlock()
			if !x.reply(conn, r, got) {
				return
			}
		}
	}
}

// reply reports whether the connection can take another request.
func (x *exchange) reply(conn net.Conn, r io.Reader, got request) bool {
	if token := got.header.get("Upgrade"); token != "" && x.acceptUpgrade {
		fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: %s\r\nConnection: Upgrade\r\n\r\n", token)
		_, _ = io.Copy(conn, r) // It echoes until either side hangs up.
		return false
	}
	a := x.answer
	if a.status == http.StatusNoContent && !x.faulty {
		a.framing = unframed
	}
	empty := bodiless(got.method, a.status)
	last := x.faulty || x.cutShort || a.version == http10 || a.framing == unframed && !empty ||
		strings.Contains(a.header.get("Connection"), "close")
	if last && !a.header.has("Connection") {
		// Or a proxy might send its next request before it notices.
		a.header = append(slices.Clip(a.header), field{"Connection", "close"})
	}
	data := a.head(strings.TrimSpace(a.version + " " + strconv.Itoa(a.status) + " " + a.reason))
	if x.interim != 0 {
		data = append(fmt.Appendf(nil, "HTTP/1.1 %d %s\r\n\r\n", x.interim, http.StatusText(x.interim)), data...)
	}
	if body := a.framedBody(); x.cutShort && !empty {
		data = append(data, body[:len(body)/2]...)
	} else if !empty {
		data = append(data, body...)
	}
	_, err := conn.Write(data)
	if x.cutShort {
		// Hanging up sooner would leave it to chance whether the client sees the header.
		<-x.headSeen
	}
	return err == nil && !last
}
