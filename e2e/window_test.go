package e2e

import (
	"bytes"
	"crypto/tls"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// lockstepUpload sends all that its windows allow, and then nothing until they are open again. Each
// such flight would be one round trip on a slow link.
type lockstepUpload struct {
	*http2.Framer
	t                  *testing.T
	stream, connection int
}

func startUpload(t *testing.T, address, host string, size int) *lockstepUpload {
	conn, err := tls.Dial("tcp", address, &tls.Config{ServerName: host, NextProtos: []string{"h2"},
		InsecureSkipVerify: true}) //nolint:gosec // The test's own certificate.
	testenv.Must(t, err)
	t.Cleanup(func() { conn.Close() })
	testenv.Must(t, conn.SetDeadline(time.Now().Add(testenv.Patience)))
	_, err = io.WriteString(conn, http2.ClientPreface)
	testenv.Must(t, err)
	u := &lockstepUpload{Framer: http2.NewFramer(conn, conn), t: t, stream: 65535, connection: 65535}
	testenv.Must(t, u.WriteSettings())
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, field := range [][2]string{
		{":method", "POST"}, {":scheme", "https"}, {":authority", host}, {":path", "/"}, {"content-length", strconv.Itoa(size)},
	} {
		testenv.Must(t, encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}))
	}
	testenv.Must(t, u.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true}))
	// The answer to the first ping can overtake the update of the connection's window.
	u.roundTrip()
	u.roundTrip()
	return u
}

// roundTrip reads whatever Envoy has sent before it answers a ping.
func (u *lockstepUpload) roundTrip() {
	testenv.Must(u.t, u.WritePing(false, [8]byte{}))
	for !u.read() {
		continue
	}
}

func (u *lockstepUpload) read() (pinged bool) {
	frame, err := u.ReadFrame()
	testenv.Must(u.t, err)
	switch f := frame.(type) {
	case *http2.SettingsFrame:
		if size, ok := f.Value(http2.SettingInitialWindowSize); ok {
			u.stream += int(size) - 65535
		}
	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			u.connection += int(f.Increment)
		} else {
			u.stream += int(f.Increment)
		}
	case *http2.PingFrame:
		return true
	case *http2.HeadersFrame, *http2.RSTStreamFrame, *http2.GoAwayFrame:
		u.t.Fatalf("the upload was cut short by %v", frame)
	}
	return false
}

func (u *lockstepUpload) flight(most int) (sent int) {
	for min(u.stream, u.connection) == 0 {
		u.read()
	}
	frame := make([]byte, 16<<10)
	for {
		n := min(len(frame), most-sent, u.stream, u.connection)
		if n == 0 {
			return sent
		}
		testenv.Must(u.t, u.WriteData(1, false, frame[:n]))
		sent, u.stream, u.connection = sent+n, u.stream-n, u.connection-n
	}
}

func TestAnHTTP2UploadNeedsFewRoundTrips(t *testing.T) {
	const size = 10 << 20
	h.OnShared(t, func(t *testing.T, app *h.App) {
		host := app.Host("www")
		app.ServiceWith("web", h.Backend{Handler: func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
		}})
		app.Ingress("site").Annotate("proxy-body-size", "0").Prefix(host, "/", "web").Secure(host).Apply()
		app.Await(h.Get("https://"+host+"/"), h.Want{Status: http.StatusOK, Cert: "site"})

		upload := startUpload(t, app.Stack.HTTPSAddress, host, size+1)
		// The bound on a connection's memory in docs/envoy.md rests on these.
		if upload.stream != 1<<20 || upload.connection != 2<<20 {
			t.Errorf("the windows are %d for a stream and %d for the connection", upload.stream, upload.connection)
		}
		flights := 0
		for left := size; left > 0; flights++ {
			left -= upload.flight(left)
			upload.roundTrip()
		}
		// Envoy opens a window once half of it is used, so 20 is the most. 30 take 1.5 s at 50 ms each.
		if t.Logf("10 MiB took %d round trips", flights); flights > 30 {
			t.Error("that is too many")
		}
	})
}
