package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestGluePayloadsAreInflatedWithinTheBudget(t *testing.T) {
	w := newWorld(t)
	w.memoryCap = 384 << 20
	sent := w.produceFares(serializers["glue-zlib"](w))
	// Together they inflate to more than the cap, and on the broker they are one small batch.
	const bombs = 50
	bomb := slices.Concat(sent[0].Value[:18], deflate(t, make([]byte, 8<<20)))
	w.kafka.produce(w.source, withValues(slices.Repeat([][]byte{bomb}, bombs)...)...)
	w.run(copyJob+" --register --rejects $REJECTS --max-rejects 100% --memory 32MiB --target-registry", w.registry.URL()).
		wantDone(summary{Published: len(sent), Rejected: bombs, Reasons: map[string]int{"too_large": bombs}})
}

func TestExcessiveFilesAreRefusedUnderAMemoryCap(t *testing.T) {
	w := newWorld(t)
	w.memoryCap = 384 << 20
	aliases := []byte("a0: &a0 [x, x]\n")
	for i := range 60 {
		aliases = fmt.Appendf(aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	w.write("deep.proto", strings.Repeat("message LongName {", 20_000))
	for text, want := range map[string]string{
		string(aliases):                       "aliases expand to more than 200000 values",
		"a: " + strings.Repeat("[", 4<<20-10): "more than 400000 lines and marks",
		strings.Repeat("k", 1<<20) + ":" + strings.Repeat("\n- 1", 20_000): "longer than 1000 bytes",
		strings.Repeat("- ", 20_000):                                       "nest more than 100 deep",
		"a: " + strings.Repeat("&a ", 20_000):                              "nest more than 100 deep",
		strings.Repeat("# a comment\n", 1<<19):                             "larger than 4 MiB",
		"{name: j, source: {topic: a}, target: {topic: b}, upcast: {to: 1, versions: {1: {file: deep.proto}}}}": "nest more than 100 deep",
	} {
		w.write("plan.yaml", text)
		w.run("plan check plan.yaml").wantExit(2).wantMention(want)
	}
	for _, flags := range []string{"--command-config /dev/zero", "-X security.protocol=SSL -X ssl.truststore.location=/dev/zero", "-X sasl.password=${dir:/dev:zero}"} {
		w.run("inspect --topic $SOURCE " + flags).wantExit(2).wantMention("larger than 4 MiB")
	}
}
