package engine_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/reprise-stream/reprise/internal/engine"
)

func times(n int, value []byte) [][]byte { return slices.Repeat([][]byte{value}, n) }

const (
	registering = "name: j\nsource: {topic: in}\ntarget: {topic: out, register: true}\n"
	withArchive = "name: j\nsource: {topic: in, archive: lake}\ntarget: {topic: out, register: true}\n"
)

func TestIDsKeepTheirMeaningAcrossRuns(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		upcast string
		want   []byte
	}{"copied": {"", framed(51, 2)}, "upcast": {"upcast: {to: 2}\n", framed(51, 2, 10)}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.seed(v1, v2)
			other := r.otherRegistry()
			r.produce(values(times(50, framed(1, 2))...)...)
			r.archive()
			r.interrupt(withArchive + c.upcast)

			r.options.Target.Registry = "" // forgotten
			r.refused(withArchive+c.upcast, "schema-changed")
			r.options.Target.Registry = other.URL()
			r.run(registering + c.upcast) // and now without the archive
			r.wantValues("out", times(50, c.want)...)
		})
	}
}

func TestBadRecordsAtTheStartDoNotDiscreditASchema(t *testing.T) {
	r := newRig(t)
	r.registry.SeedSchema("shop.E", 1, 1, sr.Schema{Schema: v1})
	r.otherRegistry()
	r.produce(values(slices.Concat(times(100, framed(1, 2, 0)), times(150, framed(1, 2)))...)...)
	r.run(registering)
	r.wantValues("out", slices.Concat(times(100, framed(51, 2, 0)), times(150, framed(51, 2)))...)
}

func TestAnIDThatWouldGainAMeaningIsAFinding(t *testing.T) {
	r := newRig(t)
	r.otherRegistry()
	r.produce(values(framed(1, 2))...)
	r.refused(copyPlan, "unclear-id")
	r.options.Allow = []string{"unclear-id"}
	r.run(copyPlan)
	r.wantValues("out", framed(1, 2))
}

func TestWithoutTheSourcesRegistryOnlyAClashOfIDsIsRefused(t *testing.T) {
	r := newRig(t)
	r.otherRegistry()
	r.options.Source.Registry = ""
	counter := binary.BigEndian.AppendUint64(nil, 4)
	r.produce(values(counter)...)
	r.archive()
	r.run(withArchive)
	r.wantValues("out", counter)

	r.produce(values(framed(1, 2))...)
	r.refused(strings.Replace(withArchive, "name: j", "name: k", 1), "unclear-id")
}

func TestALiveTailIsNotLeftWithIDsThatTheArchiveHasTranslated(t *testing.T) {
	r := newRig(t)
	r.registry.SeedSchema("in-value", 1, 7, sr.Schema{Schema: v1})
	r.otherRegistry()
	r.produce(values(framed(7, 2))...)
	r.archive()
	r.produce(values(framed(7, 4))...)
	r.options.Source.Registry = ""
	r.refused(withArchive, "unclear-id")

	r.options.Target.Registry = r.registry.URL() // where the id stays as it is
	r.run(withArchive)
	r.wantValues("out", framed(7, 2), framed(7, 4))
}

func TestAJobMayGainARegistryAndTheRightToRegister(t *testing.T) {
	t.Parallel()
	for name, startWithRegistry := range map[string]bool{"registry": false, "register": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.seed(v1)
			r.produce(values(times(50, framed(1, 2))...)...)
			if !startWithRegistry {
				r.options.Source.Registry = ""
			}
			r.interrupt(copyPlan)
			r.options.Source.Registry = r.registry.URL()
			r.run(registering)
			r.wantValues("out", times(50, framed(1, 2))...)
		})
	}
}

func TestASchemaThatEverythingFitsClaimsNothing(t *testing.T) {
	r := newRig(t)
	r.otherRegistry()
	r.registry.SeedSchema("blob-value", 1, 8, sr.Schema{Schema: `"bytes"`})
	r.produce(values(framed(8, 0, 0, 42))...)
	r.wantWarning(r.run(registering), "the target has no such id")
	r.wantValues("out", framed(8, 0, 0, 42))
}

func TestAnUnknownIDThatTheJobThenRegistersIsNamed(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.otherRegistry()
	r.produce(values(framed(1, 2), framed(51, 4))...)
	r.wantWarning(r.run(registering), "has just given that id")
}

func TestAProtobufSchemaClaimsOnlyWhatIsProtobuf(t *testing.T) {
	r := newRig(t)
	r.otherRegistry()
	r.registry.SeedSchema("payments-value", 1, 1, sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message P { string a = 1; }`})
	windowed := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, 20_000_000), 1796133900000)
	r.produce(&kgo.Record{Key: windowed, Value: framed(1, 0, 0x0a, 1, 'x')})
	r.wantWarning(r.run(registering), "1 key that would pass for schema id 1")
	if key := r.wantValues("out", framed(51, 0, 0x0a, 1, 'x'))[0].Key; !bytes.Equal(key, windowed) {
		t.Errorf("the key became %x", key)
	}
}

func TestNumericKeysDoNotFloodTheRegistry(t *testing.T) {
	r := newRig(t)
	var requests atomic.Int32
	r.registry.Intercept(func(http.ResponseWriter, *http.Request) bool {
		requests.Add(1)
		return false
	})
	var records []*kgo.Record
	for i := range uint64(3000) {
		records = append(records, &kgo.Record{Key: binary.BigEndian.AppendUint64(nil, i<<24)})
	}
	r.produce(records...)
	// The first thousand ids are asked about even if the registry lists none.
	if r.run(copyPlan); requests.Load() > 1100 {
		t.Errorf("3,000 keys took %d requests", requests.Load())
	}
}

func TestAnOldSchemaDoesNotBecomeTheLatest(t *testing.T) {
	r := newRig(t)
	r.seed(v1, v2)
	r.registry.SeedSchema("out-value", 1, 2, sr.Schema{Schema: v2})
	r.produce(values(framed(1, 2))...)
	r.refused(registering+"upcast: {to: 1}\n", "older-schema")

	r.run(registering) // a copy's id serves as it is
	r.wantValues("out", framed(1, 2))
	if _, registered := r.registry.GetSchema("out-value", 2); registered {
		t.Error("version 1 was registered after version 2")
	}
}

func TestWhatAnotherShardRegistersDuringPreflightIsNoFinding(t *testing.T) {
	for name, incompatible := range map[string]bool{"a newer version": false, "an incompatible one": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.seed(v1, v2)
			r.produce(values(framed(1, 2))...)
			var once sync.Once
			r.registry.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
				if req.URL.Path == "/subjects/out-value/versions" { // it has looked for its own schema
					once.Do(func() {
						r.registry.SeedSchema("out-value", 1, 1, sr.Schema{Schema: v1})
						r.registry.SeedSchema("out-value", 2, 2, sr.Schema{Schema: v2})
					})
				}
				refuse := incompatible && strings.HasPrefix(req.URL.Path, "/compatibility/")
				if refuse {
					_, _ = io.WriteString(w, `{"is_compatible":false}`)
				}
				return refuse
			})
			r.run(registering + "upcast: {to: 1}\n")
			r.wantValues("out", framed(1, 2))
		})
	}
}

func TestASchemaThatTheRegistryWouldRefuseIsAFinding(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.produce(values(framed(1, 2))...)
	r.registry.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
		asked := req.URL.Path == "/compatibility/subjects/out-value/versions/latest"
		if asked {
			_, _ = io.WriteString(w, `{"is_compatible":false,"messages":["field n has no default"]}`)
		}
		return asked
	})
	if f := r.refused(registering, "missing-schema").Findings[0]; !strings.Contains(f.Message, "field n has no default") || r.registry.SubjectExists("out-value") {
		t.Errorf("the finding is %q", f.Message)
	}
}

func TestARangeWithNoSchemaAtAllIsAFinding(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.count(0, 100)
	r.refused(registering+"rejects: {topic: bad}\nupcast: {to: 1}\n", "no-path")
}

func TestWhereSeesTheRecordsType(t *testing.T) {
	r := newRig(t)
	r.seed(v1)
	r.produce(values(framed(1, 2))...)
	r.run(copyPlan, set("source.where", "record.type == 'shop.E'"))
	r.wantValues("out", framed(1, 2))
}

func TestABrokenWhereIsRefusedOverAnEmptyRange(t *testing.T) {
	r := newRig(t)
	if report, err := r.try(copyPlan, set("source.where", "event.x ==")); report.State != engine.Refused {
		t.Errorf("the run ended %s: %v", report.State, err)
	}
}
