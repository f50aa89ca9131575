package campaign

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/reprise-stream/reprise/internal/testenv"
)

// The web is the one HTTP server, since a process has one AWS_ENDPOINT_URL. It takes each
// request to the store or a registry of the run that made it.
type web struct {
	*httptest.Server

	mu       sync.Mutex
	admitted int
	runs     map[string]*run
	conns    map[*run]map[net.Conn]bool
}

type connKey struct{}

func newWeb(t *testing.T) *web {
	t.Helper()
	w := &web{runs: map[string]*run{}, conns: map[*run]map[net.Conn]bool{}}
	w.Server = httptest.NewUnstartedServer(w)
	w.Config.ConnContext = func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) }
	w.Start()
	t.Cleanup(w.Close)
	return w
}

// admit gives a run its name.
func (w *web) admit(r *run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.admitted++
	r.name = fmt.Sprint(r.role, "-", w.admitted)
	w.runs[r.name], w.conns[r] = r, map[net.Conn]bool{}
}

// dismiss closes a run's connections, as the end of a process would.
func (w *web) dismiss(r *run) {
	w.mu.Lock()
	conns := w.conns[r]
	delete(w.runs, r.name)
	delete(w.conns, r)
	w.mu.Unlock()
	for conn := range conns {
		reset(conn)
	}
}

// find returns nil if the run has ended. It notes conn, which may be nil, as the run's.
func (w *web) find(name string, conn net.Conn) *run {
	w.mu.Lock()
	defer w.mu.Unlock()
	r := w.runs[name]
	if r != nil && conn != nil {
		w.conns[r][conn] = true
	}
	return r
}

// reset closes a connection without keeping its port, of which a soak would run out.
func reset(conn net.Conn) {
	_ = conn.(*net.TCPConn).SetLinger(0) // it may be closed already
	_ = conn.Close()
}

func (r *run) archiveURL() string { return "s3://" + r.name + "/kafka" }

func (r *run) registryURL(name string) string { return r.web.URL + "/" + r.name + "/registry/" + name }

func (w *web) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	name, path, _ := strings.Cut(in.URL.Path[1:], "/")
	conn := in.Context().Value(connKey{}).(net.Conn)
	r := w.find(name, conn)
	body, err := io.ReadAll(in.Body)
	if r == nil || err != nil {
		reset(conn)
		return
	}
	x := &webExchange{conn: conn, out: out, in: in.Clone(r.ctx), server: r.s3, answer: httptest.NewRecorder()}
	x.in.Body, x.in.URL.RawPath, x.in.URL.Path = io.NopCloser(bytes.NewReader(body)), "", "/"+testenv.Bucket+"/"+path
	s := store
	if rest, ok := strings.CutPrefix(path, "registry/"); ok {
		which, path, _ := strings.Cut(rest, "/")
		s, x.server, x.in.URL.Path = registry, r.registries[which].Handler(), "/"+path
	}
	r.serve(s, x)
}

type webExchange struct {
	conn   net.Conn
	in     *http.Request
	out    http.ResponseWriter
	server http.Handler
	answer *httptest.ResponseRecorder
}

func (x *webExchange) String() string { return x.in.Method + " " + x.in.URL.Path }

// writes knows that a registry is also asked questions by POST.
func (x *webExchange) writes() bool {
	if path := x.in.URL.Path; x.in.Method == http.MethodPost {
		return strings.HasPrefix(path, "/subjects/") && strings.HasSuffix(path, "/versions")
	}
	return x.in.Method == http.MethodPut || x.in.Method == http.MethodDelete
}

func (x *webExchange) deliver() { x.server.ServeHTTP(x.answer, x.in) }

func (x *webExchange) reply() {
	maps.Copy(x.out.Header(), x.answer.Header())
	x.out.WriteHeader(x.answer.Code)
	_, _ = x.out.Write(x.answer.Body.Bytes()) // the client may have gone
}

func (x *webExchange) cut()  { reset(x.conn) }
func (x *webExchange) fail() { x.out.WriteHeader(http.StatusInternalServerError) }
func (x *webExchange) deny() { x.out.WriteHeader(http.StatusForbidden) }
