package store

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// An upload's last bytes wait in the buffers of sockets and proxies, where their
// progress cannot be seen. Time is allowed for this many of them, at this speed.
const (
	unseenBytes   = 4 << 20
	slowestUpload = 32 << 10 // bytes a second
)

// A watch ends an attempt once nothing has moved for a while. A transfer may take
// as long as it likes, so long as it goes on.
type watch struct {
	silence  time.Duration
	timer    *time.Timer
	endpoint string // where the request went; "" if it was never sent
	token    string // the session token that it carried
}

type watchKey struct{}

// run calls send with a context that ends on silence.
func (w *watch) run(ctx context.Context, send func(context.Context) error) error {
	ctx, cancel := context.WithCancel(context.WithValue(ctx, watchKey{}, w))
	defer cancel()
	w.timer = time.AfterFunc(w.silence, cancel)
	defer w.timer.Stop()
	err := send(ctx)
	if err != nil && ctx.Err() != nil {
		// Not wrapped, or it would pass for the user's interrupt.
		return fmt.Errorf("no answer for %v", w.silence)
	}
	return err
}

func (w *watch) sent(total int64) {
	w.timer.Reset(w.silence + time.Duration(min(total, unseenBytes))*time.Second/slowestUpload)
}

func (w *watch) received(int64) { w.timer.Reset(w.silence) }

// A watchedClient tells each request's watch how its transfer is going.
type watchedClient struct{ next s3.HTTPClient }

func (c watchedClient) Do(r *http.Request) (*http.Response, error) {
	w, watched := r.Context().Value(watchKey{}).(*watch)
	if !watched {
		return c.next.Do(r)
	}
	w.endpoint = r.URL.Scheme + "://" + r.URL.Host
	w.token = r.Header.Get("X-Amz-Security-Token")
	if r.ContentLength > 0 {
		r.Body = &watchedBody{ReadCloser: r.Body, moved: w.sent}
	}
	reply, err := c.next.Do(r)
	if err == nil {
		w.received(0)
		reply.Body = &watchedBody{ReadCloser: reply.Body, moved: w.received}
	}
	return reply, err
}

type watchedBody struct {
	io.ReadCloser
	total int64
	moved func(total int64)
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.total += int64(n); n > 0 {
		b.moved(b.total)
	}
	return n, err
}
