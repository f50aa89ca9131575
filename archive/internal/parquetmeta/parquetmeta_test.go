package parquetmeta

import (
	"errors"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/reprise-stream/reprise/internal/alloctest"
)

func TestAListOfTwoBillionRowGroupsIsNotMade(t *testing.T) {
	alloctest.Within(t, 1<<20, func() {
		if _, err := Decode([]byte("\x49\xfc\xff\xff\xff\xff\x07"), new(format.FileMetaData)); !errors.Is(err, errItems) {
			t.Errorf("got %v", err)
		}
	})
}
