package store

import (
	"net/http"
	"strconv"
	"testing"

	"github.com/reprise-stream/reprise/internal/alloctest"
	"github.com/reprise-stream/reprise/internal/fault"
)

func TestAnOutsizeObjectIsNotDownloaded(t *testing.T) {
	serveS3(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Length", strconv.Itoa(MaxWhole+1))
		for chunk := make([]byte, 1<<16); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	s := open(t, "s3://lake/kafka")
	alloctest.Within(t, 16<<20, func() {
		_, err := s.Get(t.Context(), "k")
		wantErr(t, err, fault.ErrHistory)
	})
}
