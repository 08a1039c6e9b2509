package upstream

import (
	"io"
	"net/http"
)

// setBody has a request send its body from where the parts already lie.
func setBody(req *http.Request, parts []string) {
	for _, part := range parts {
		req.ContentLength += int64(len(part))
	}
	if req.ContentLength > 0 {
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(&partsReader{parts: parts}), nil }
		req.Body, _ = req.GetBody() // it cannot fail
	}
}

// A partsReader fills each read from as many parts as it takes. With
// io.MultiReader, every comma would be a write of its own.
type partsReader struct {
	part  string
	parts []string
}

func (r *partsReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if r.part == "" {
			if len(r.parts) == 0 {
				return n, io.EOF
			}
			r.part, r.parts = r.parts[0], r.parts[1:]
		}
		copied := copy(p[n:], r.part)
		r.part, n = r.part[copied:], n+copied
	}
	return n, nil
}
