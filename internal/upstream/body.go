package upstream

import (
	"io"
	"net/http"
)

// setBody gives a request a body that is read straight from its pieces.
func setBody(req *http.Request, pieces []string) {
	for _, piece := range pieces {
		req.ContentLength += int64(len(piece))
	}
	if req.ContentLength > 0 {
		req.Body = &pieceReader{rest: pieces}
		req.GetBody = func() (io.ReadCloser, error) { return &pieceReader{rest: pieces}, nil }
	}
}

// A pieceReader fills each buffer, where io.MultiReader would cause a write to
// the network for each piece.
type pieceReader struct {
	piece string
	rest  []string
}

func (r *pieceReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if r.piece == "" {
			if len(r.rest) == 0 {
				return n, io.EOF
			}
			r.piece, r.rest = r.rest[0], r.rest[1:]
		}
		copied := copy(p[n:], r.piece)
		n, r.piece = n+copied, r.piece[copied:]
	}
	return n, nil
}

func (*pieceReader) Close() error { return nil }
