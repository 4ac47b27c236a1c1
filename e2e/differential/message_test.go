package differential

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http/httputil"
	"slices"
	"strconv"
	"strings"
)

// net/http would tidy or refuse much of what this test is about, so it reads and writes HTTP/1 itself.

type field struct{ name, value string }

// fields are header lines, as they are spelt and ordered.
type fields []field

func (f fields) values(name string) (values []string) {
	for _, line := range f {
		if strings.EqualFold(line.name, name) {
			values = append(values, line.value)
		}
	}
	return values
}

func (f fields) get(name string) string { return strings.Join(f.values(name), ", ") }

func (f fields) has(name string) bool { return f.values(name) != nil }

func (f fields) without(name string) fields {
	return slices.DeleteFunc(slices.Clone(f), func(line field) bool { return strings.EqualFold(line.name, name) })
}

// set replaces every header that lines name. They are written "Name: value".
func (f *fields) set(lines ...string) {
	var added fields
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		added = append(added, field{name, strings.TrimPrefix(value, " ")})
		*f = f.without(name)
	}
	*f = append(*f, added...)
}

func (f fields) write(w *bytes.Buffer) {
	for _, line := range f {
		fmt.Fprintf(w, "%s: %s\r\n", line.name, line.value)
	}
	w.WriteString("\r\n")
}

// framing is how the end of a body is told.
type framing string

const (
	// unframed has no header for it: a request has no body, and that of an answer ends with the connection.
	unframed framing = ""
	sized    framing = "with a length"
	chunked  framing = "in chunks"
)

type message struct {
	header, trailer fields
	body            []byte
	framing         framing
}

// The versions of HTTP.
const (
	http10 = "HTTP/1.0"
	http11 = "HTTP/1.1"
	http20 = "HTTP/2"
)

type request struct {
	message
	method, target, version string
}

type answer struct {
	message
	version, reason string
	status          int
}

// head is the first line and the header, with the line that frames the body.
func (m *message) head(first string) []byte {
	header := slices.Clone(m.header)
	switch m.framing {
	case sized:
		header = append(header, field{"Content-Length", strconv.Itoa(len(m.body))})
	case chunked:
		header = append(header, field{"Transfer-Encoding", "chunked"})
	case unframed:
	}
	w := bytes.NewBufferString(first + "\r\n")
	header.write(w)
	return w.Bytes()
}

func (m *message) framedBody() []byte {
	if m.framing != chunked {
		return m.body
	}
	var w bytes.Buffer
	for chunk := range slices.Chunk(m.body, len(m.body)/3+1) {
		fmt.Fprintf(&w, "%x\r\n%s\r\n", len(chunk), chunk)
	}
	w.WriteString("0\r\n")
	m.trailer.write(&w)
	return w.Bytes()
}

// readHead returns the three parts of the first line, and the header.
func readHead(r *bufio.Reader) (first [3]string, header fields, err error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return first, nil, err
	}
	copy(first[:], strings.SplitN(strings.TrimSuffix(line, "\r\n"), " ", 3))
	header, err = readFields(r)
	return first, header, err
}

func readFields(r *bufio.Reader) (header fields, err error) {
	for {
		line, err := r.ReadString('\n')
		if err != nil || line == "\r\n" {
			return header, err
		}
		name, value, _ := strings.Cut(line, ":")
		header = append(header, field{name, strings.Trim(value, " \t\r\n")})
	}
}

// readBody reads the body that the header announces. If it announces none, the body is all of rest.
func (m *message) readBody(r *bufio.Reader, rest io.Reader) (err error) {
	length, unsized := strconv.Atoi(m.header.get("Content-Length"))
	switch {
	case strings.HasSuffix(m.header.get("Transfer-Encoding"), "chunked"):
		if m.body, err = io.ReadAll(httputil.NewChunkedReader(r)); err == nil {
			m.trailer, err = readFields(r)
		}
	case unsized == nil:
		m.body = make([]byte, length)
		_, err = io.ReadFull(r, m.body)
	default:
		m.body, err = io.ReadAll(rest)
	}
	return err
}

// bodiless reports whether an answer ends with its header, whatever that says.
func bodiless(method string, status int) bool {
	return method == "HEAD" || status < 200 || status == 204 || status == 304
}
