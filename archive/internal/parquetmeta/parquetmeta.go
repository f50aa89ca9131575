// Package parquetmeta decodes Parquet's footers and page headers in bounded memory. Left to
// itself, the library makes a list as long as five bytes say, and the process dies of it.
package parquetmeta

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// maxItems bounds the fields and the items of lists. A row group has about a thousand.
const maxItems = 1 << 20

var errItems = errors.New("it claims more items than it can hold")

// Decode reads the value that data starts with, which may point into data, and returns its size.
func Decode[T format.FileMetaData | format.PageHeader](data []byte, into *T) (int, error) {
	in := &counter{reader: new(thrift.CompactProtocol).NewReaderFromBytes(data), room: min(2*len(data), maxItems)}
	err := thrift.NewDecoder(in).Decode(into)
	return in.BytesRead(), err
}

// reader renames the field, since the interface has a method called Reader.
type reader = thrift.Reader

type counter struct {
	reader
	room int
}

func (c *counter) take(items int32, err error) error {
	if c.room -= int(items); c.room < 0 {
		return errItems
	}
	return err
}

func (c *counter) ReadField() (thrift.Field, error) {
	f, err := c.reader.ReadField()
	return f, c.take(1, err)
}

func (c *counter) ReadList() (thrift.List, error) {
	l, err := c.reader.ReadList()
	return l, c.take(l.Size, err)
}
