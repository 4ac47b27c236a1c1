// Package lines reads a text file of any size, one line at a time.
package lines

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLength is the longest line, in bytes.
const MaxLength = 1 << 20

const gzipMagic = "\x1f\x8b"

// Read calls visit with each line that is not blank, and its number. The text may be gzipped, and may have
// a byte order mark. An error names the file and the line.
func Read(name string, in io.Reader, visit func(number int, line string) error) error {
	buffered := bufio.NewReader(in)
	in = buffered
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) == gzipMagic { // Any error comes again below.
		var err error
		if in, err = gzip.NewReader(buffered); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	scanner := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), MaxLength)
	number := 1
	for ; scanner.Scan(); number++ {
		// Files that were joined by cat each keep their mark, and a log that was truncated while open starts with zeros.
		line := strings.TrimLeft(scanner.Text(), "\ufeff\x00")
		if strings.TrimSpace(line) == "" {
			continue
		}
		if number == 1 && strings.ContainsFunc(line, isBinary) {
			return fmt.Errorf("%s is not text: unpack it if it is an archive or compressed other than by gzip, "+
				"or else save it as UTF-8", name)
		}
		if strings.Contains(strings.TrimRight(line, "\r"), "\r") && number == 1 {
			return fmt.Errorf("%s:1: lines end in a carriage return alone; save the file with line feeds", name)
		}
		if err := visit(number, line); err != nil {
			return fmt.Errorf("%s:%d: %w", name, number, err)
		}
	}
	switch err := scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s:%d: the line is longer than 1 MiB; is this the right file?", name, number)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s:%d: the gzipped file is cut short; copy it again", name, number)
	case err != nil:
		return fmt.Errorf("%s:%d: %w", name, number, err)
	}
	return nil
}

// isBinary is true of a control character other than white space and the escape that starts a colour.
func isBinary(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\f\r\x1b", r) }
