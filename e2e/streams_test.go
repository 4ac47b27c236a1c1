package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	core "k8s.io/api/core/v1"

	h "github.com/lintel-ingress/lintel/e2e/internal/harness"
	"github.com/lintel-ingress/lintel/internal/settings"
	"github.com/lintel-ingress/lintel/internal/testenv"
)

// udpEcho applies a Service with a pod that answers each datagram with itself.
func udpEcho(t *testing.T, app *h.App, name string) {
	service := app.ServiceWith(name, h.Backend{Ports: []h.Port{{Name: "rtsp", Port: 554}}})
	conn, err := net.ListenPacket("udp", service.Pods[0].Address)
	testenv.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for datagram := make([]byte, 100); ; {
			n, from, err := conn.ReadFrom(datagram)
			if err != nil {
				return
			}
			_, _ = conn.WriteTo(datagram[:n], from)
		}
	}()
	service.Spec.Ports[0].Protocol = core.ProtocolUDP
	slice := service.Slice(name, service.Pods...)
	slice.Ports[0].Protocol = new(core.ProtocolUDP)
	app.Apply(service.Service, slice)
}

// firstLine sends text, and wants the answer's first line to start with want.
func firstLine(conn net.Conn, text, want string) error {
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, sendErr := io.WriteString(conn, text)
	got, err := bufio.NewReader(conn).ReadString('\n')
	if !strings.HasPrefix(got, want) {
		return errors.Join(fmt.Errorf("%s answered %q, want %q", conn.RemoteAddr(), got, want), sendErr, err)
	}
	return nil
}

func TestTCPAndUDPServices(t *testing.T) { h.EachLayout(t, testTCPAndUDPServices) }

func testTCPAndUDPServices(t *testing.T, layout settings.Layout) {
	stack := h.New(t, h.Options{Layout: layout})
	app := stack.App(t)
	app.ServiceWith("echo", h.Backend{Raw: func(conn net.Conn) { _, _ = io.Copy(conn, conn) }})
	udpEcho(t, app, "camera")
	echo := app.Namespace + "/echo:http"
	entries := map[string]string{"554": echo, "555": echo + ":PROXY", "556": echo + "::PROXY", "557": echo + ":PROXY:PROXY", "443": echo, "x": "y"}
	app.ConfigMap("tcp", entries)
	app.ConfigMap("udp", map[string]string{"554": app.Namespace + "/camera:554"})
	stack.Start("--tcp-services-configmap="+app.Namespace+"/tcp", "--udp-services-configmap="+app.Namespace+"/udp")

	ip, _, _ := net.SplitHostPort(stack.HTTPAddress)
	dial := func(network string, port int) (net.Conn, error) {
		return net.Dial(network, net.JoinHostPort(ip, strconv.Itoa(port)))
	}
	try := func(network string, port int, text, want string) error {
		conn, err := dial(network, port)
		if err != nil {
			return err
		}
		defer conn.Close()
		return firstLine(conn, text, want)
	}
	const header = "PROXY TCP4 198.51.100.7 192.0.2.1 50000 557\r\n"
	testenv.Eventually(t, func() error {
		return errors.Join(
			try("tcp", 554, "hello\n", "hello"), try("udp", 554, "hello\n", "hello"),
			try("tcp", 555, header+"hello\n", "hello"),
			try("tcp", 556, "hello\n", "PROXY TCP4 127."),
			try("tcp", 557, header+"hello\n", header))
	})
	if problems := stack.ControlPlane.Get(t, "/debug/problems"); !strings.Contains(problems, "443") {
		t.Errorf("the entry for the HTTPS port is not reported: %s", problems)
	}

	held, err := dial("tcp", 554)
	testenv.Must(t, err)
	defer held.Close()
	delete(entries, "555")
	app.ConfigMap("tcp", entries)
	app.ConfigMap("udp", nil)
	testenv.Eventually(t, func() error {
		if try("tcp", 555, header+"hello\n", "hello") == nil || try("udp", 554, "hello\n", "hello") == nil {
			return errors.New("a removed port still answers")
		}
		return nil
	})
	testenv.Must(t, firstLine(held, "still here\n", "still here"))
}
