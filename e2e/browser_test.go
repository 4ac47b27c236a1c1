package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/lintel-ingress/lintel/internal/testenv"
)

// browser drives one tab of a headless Chromium, over the DevTools protocol on a pair of pipes.
type browser struct {
	t       *testing.T
	to      *os.File
	from    *os.File
	replies *bufio.Reader
	session string
	id      int
	// complaints are the exceptions, dialogs and policy violations of the page.
	complaints []string
}

func startBrowser(t *testing.T, width, height int) *browser {
	theirIn, to, err := os.Pipe()
	testenv.Must(t, err)
	from, theirOut, err := os.Pipe()
	testenv.Must(t, err)
	profile, err := os.MkdirTemp("", "chromium")
	testenv.Must(t, err)
	args := append(strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --disable-dev-shm-usage --hide-scrollbars --remote-debugging-pipe`), "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(testenv.Program(t, "chromium"), args...)
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	process := testenv.StartCommand(t, "chromium", cmd)
	theirIn.Close()
	theirOut.Close()
	t.Cleanup(func() {
		process.Stop()
		to.Close()
		from.Close()
		// Its other processes write to the profile for a moment longer.
		testenv.Eventually(t, func() error { return os.RemoveAll(profile) })
	})
	b := &browser{t: t, to: to, from: from, replies: bufio.NewReader(from)}
	target := b.call("Target.createTarget", `{"url": "about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", `{"targetId": %s, "flatten": true}`, browserQuote(target)).SessionID
	for _, domain := range []string{"Runtime", "Log", "Page"} {
		b.call(domain+".enable", `{}`)
	}
	b.resize(width, height)
	return b
}

func (b *browser) resize(width, height int) {
	b.call("Emulation.setDeviceMetricsOverride", `{"width": %d, "height": %d, "deviceScaleFactor": 1, "mobile": false}`, width, height)
}

func browserQuote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}

type browserResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value string }
	ExceptionDetails    json.RawMessage
}

func (b *browser) call(method, params string, args ...any) browserResult {
	b.t.Helper()
	b.id++
	_, err := fmt.Fprintf(b.to, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.id, b.session, method, fmt.Sprintf(params, args...))
	testenv.Must(b.t, err)
	testenv.Must(b.t, b.from.SetReadDeadline(time.Now().Add(testenv.Patience)))
	for {
		data, err := b.replies.ReadBytes(0)
		testenv.Must(b.t, err)
		var message struct {
			ID            int
			Method        string
			Result        browserResult
			Error, Params json.RawMessage
		}
		testenv.Must(b.t, json.Unmarshal(data[:len(data)-1], &message))
		switch {
		case message.Error != nil:
			b.t.Fatalf("%s: %s", method, message.Error)
		case message.ID == b.id:
			return message.Result
		case message.Method == "Runtime.exceptionThrown", message.Method == "Page.javascriptDialogOpening",
			message.Method == "Log.entryAdded" && strings.Contains(string(message.Params), `"security"`):
			b.complaints = append(b.complaints, string(message.Params))
		}
	}
}

func (b *browser) open(url string) { b.call("Page.navigate", `{"url": %s}`, browserQuote(url)) }

// eval returns the value of an expression as a string.
func (b *browser) eval(expression string) string {
	b.t.Helper()
	result := b.call("Runtime.evaluate", `{"expression": %s}`, browserQuote("String("+expression+")"))
	if result.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", expression, result.ExceptionDetails)
	}
	return result.Result.Value
}

func (b *browser) text(selector string) string {
	return b.eval("document.querySelector(" + browserQuote(selector) + ")?.innerText")
}

// await waits until an element shows every one of the texts.
func (b *browser) await(selector string, texts ...string) {
	b.t.Helper()
	testenv.Eventually(b.t, func() error {
		shown := b.text(selector)
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s lacks %q: it shows %q; complaints: %q", selector, text, shown, b.complaints)
			}
		}
		return nil
	})
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.eval("document.querySelector(" + browserQuote(selector) + ").click()")
}

// fill types over what a field holds.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.eval("(field => { field.focus(); field.select() })(document.querySelector(" + browserQuote(selector) + "))")
	b.call("Input.insertText", `{"text": %s}`, browserQuote(text))
}

func (b *browser) screenshot(path string) {
	testenv.Must(b.t, os.WriteFile(path, b.call("Page.captureScreenshot", `{}`).Data, 0o644))
}
