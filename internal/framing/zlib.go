package framing

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/reprise-stream/reprise/internal/record"
)

// MaxEvent bounds what a compressed body may inflate to. Zlib can shrink a
// thousandfold, so one record could otherwise take a gigabyte.
const MaxEvent = 16 << 20

// Both are too large to make for each record.
var (
	inflaters sync.Pool
	deflaters = sync.Pool{New: func() any { return zlib.NewWriter(nil) }}
)

// Event returns the encoded event: Body, inflated if it is compressed.
func (f Frame) Event() ([]byte, error) {
	switch {
	case f.AvroJSON:
		return nil, errors.New("its encoding header says that it is Avro written as JSON, which only Apicurio's clients read")
	case !f.Zlib:
		return f.Body, nil
	}
	var event bytes.Buffer
	size, err := inflate(&event, f.Body)
	switch {
	case err != nil:
		return nil, fmt.Errorf("its compressed body is damaged: %w", err)
	case size > MaxEvent:
		return nil, fmt.Errorf("its compressed body inflates to more than %d MiB", MaxEvent>>20)
	}
	return event.Bytes(), nil
}

// Inflated returns how many bytes Event would make of those parts of r that look compressed by Glue.
func Inflated(r *record.Record) (size int) {
	for _, part := range Parts {
		if f, _ := Glue.Parse(r, part); f.Zlib {
			n, _ := inflate(io.Discard, f.Body) // Event will say what is wrong
			size += int(n)
		}
	}
	return size
}

func inflate(dst io.Writer, body []byte) (_ int64, err error) {
	type inflater interface {
		io.Reader
		zlib.Resetter
	}
	var in io.Reader
	if used, ok := inflaters.Get().(inflater); ok {
		in, err = used, used.Reset(bytes.NewReader(body), nil)
	} else {
		in, err = zlib.NewReader(bytes.NewReader(body))
	}
	if err != nil {
		return 0, err
	}
	defer inflaters.Put(in)
	return io.Copy(dst, io.LimitReader(in, MaxEvent+1))
}

// Seal turns the event at dst[from:] into f's body, by compressing it if f says so.
func (f Frame) Seal(dst []byte, from int) []byte {
	if !f.Zlib {
		return dst
	}
	out := deflaters.Get().(*zlib.Writer)
	defer deflaters.Put(out)
	var body bytes.Buffer
	out.Reset(&body)
	_, _ = out.Write(dst[from:]) // a buffer takes everything
	_ = out.Close()
	return append(dst[:from], body.Bytes()...)
}
