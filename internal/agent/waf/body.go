package waf

import (
	"bytes"
	"io"
	"mime"
	"mime/multipart"
	"net/http"

	"github.com/corazawaf/coraza/v3/types/variables"

	"github.com/lintel-ingress/lintel/internal/lib/seclang"
)

// maxFiles bounds the temporary files of a request: Coraza writes one for each upload.
const maxFiles = 1000

// readBody runs phase 2. The limits are applied only here, because a rule of phase 1 may have lifted them.
func (tx *transaction) readBody(r *Request, program *seclang.Program) error {
	if len(r.Body) > 0 && tx.IsRequestBodyAccessible() && !tx.IsRuleEngineOff() {
		body, limit := tx.bound(r, program)
		if limit != "" {
			tx.set(variables.InboundDataError, "1")
			if program.Partial {
				tx.limits = append(tx.limits, limit)
			} else if tx.exceed(http.StatusRequestEntityTooLarge, limit); tx.IsInterrupted() {
				return nil
			}
		}
		if _, _, err := tx.WriteRequestBody(body); err != nil {
			return err
		}
	}
	_, err := tx.ProcessRequestBody()
	return err
}

// bound returns the part of the body that may be inspected, and names the limit if that is not all of it.
func (tx *transaction) bound(r *Request, program *seclang.Program) (body []byte, limit string) {
	body = r.Body
	if len(body) > program.BodyLimit {
		body, limit = body[:program.BodyLimit], overBytes("its body is", program.BodyLimit)
	}
	most, uploaded := program.FieldsLimit, 0
	switch tx.value(variables.ReqbodyProcessor) {
	case "":
		most = seclang.MaxFields // ModSecurity applies its own limit only to bodies that it parses.
	case "MULTIPART":
		var files int
		if files, uploaded = uploads(r.Header.Get("Content-Type"), body); files > maxFiles {
			return nil, "it uploads too many files"
		}
	}
	if len(body)-uploaded > most {
		return body[:most], overBytes("its body, without files, is", most)
	}
	return body, limit
}

// uploads counts the files of a multipart body and their bytes, as far as it is well formed.
func uploads(contentType string, body []byte) (files, size int) {
	_, params, _ := mime.ParseMediaType(contentType) // Without a boundary there is no first part.
	reader := multipart.NewReader(bytes.NewReader(body), params["boundary"])
	for files <= maxFiles {
		part, err := reader.NextPart()
		if err != nil {
			break
		}
		if part.FileName() != "" {
			n, _ := io.Copy(io.Discard, part) // What there is of a file that is cut short still counts.
			files, size = files+1, size+int(n)
		}
	}
	return files, size
}
