package compare

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/lintel-ingress/lintel/internal/inspect/explain"
	"github.com/lintel-ingress/lintel/internal/lib/lines"
)

var (
	requestLine = regexp.MustCompile(`^(?:([A-Za-z]+)\s+)?((?i:https?)://\S+)(?:\s+HTTP/[\d.]+)?(?:\s+#.*)?$`)
	headerLine  = regexp.MustCompile(`^[-\w]+:`)
	// mistypedURL looks like a header. Sent as one, its request would be left out unnoticed.
	mistypedURL = regexp.MustCompile(`^(?:(?i:h?t+ps?|localhost):|[-\w]+:(?://|\d+/))`)
)

// ReadRequests reads a file with a URL on each line. A method may come before it, and headers on the lines below.
func ReadRequests(name string, in io.Reader) (requests []explain.Question, err error) {
	err = lines.Read(name, in, func(_ int, line string) error {
		line = strings.TrimSpace(line)
		switch parts := requestLine.FindStringSubmatch(line); {
		case strings.HasPrefix(line, "#"):
			return nil
		case parts != nil:
			q := get(parts[2])
			if parts[1] != "" {
				q.Method = strings.ToUpper(parts[1])
			}
			requests = append(requests, q)
		case headerLine.MatchString(line) && !mistypedURL.MatchString(line) && len(requests) > 0:
			last := &requests[len(requests)-1]
			last.Headers = append(last.Headers, line)
		default:
			return errors.New(`write a request as in "GET https://shop.example/cart", with %20 for a space, ` +
				`a header below it as "Name: value", or a comment after #`)
		}
		_, err := explain.Parse(requests[len(requests)-1])
		return err
	})
	if err == nil && len(requests) == 0 {
		err = fmt.Errorf("%s has no request", name)
	}
	return requests, err
}
