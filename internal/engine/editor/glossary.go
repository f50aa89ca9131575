package editor

import (
	"github.com/reprise-stream/reprise/internal/engine/contract"
	"github.com/reprise-stream/reprise/internal/engine/dlq"
	"github.com/reprise-stream/reprise/internal/engine/plan"
)

// A term is what an editor says of a key, and the values that it offers.
type term struct {
	meaning string
	choices []string
}

func says(meaning string, choices ...string) term { return term{meaning, choices} }

// glossary goes by the name of a struct and a key. A key that it lacks is offered all the same.
var glossary = map[string]term{
	"Plan.version":  says("The format of this file: 1."),
	"Plan.name":     says("The job's identity: running it again resumes it."),
	"Plan.source":   says("The range to read."),
	"Plan.upcast":   says("How values or keys reach one version. In a list, the event types that are not listed pass through."),
	"Plan.contract": says("The path of the contract that values are held to."),
	"Plan.target":   says("Where and how to publish."),
	"Plan.rejects":  says("Where records go that cannot be published. Without it, the job stops at the first."),
	"Plan.observe":  says("Count the contract's violations, and reject nothing for them."),

	"Source.topic":        says("A topic; or a glob or a list, for a job for each. In a drain, the origins to take."),
	"Source.exclude":      says("Globs of topics to leave out."),
	"Source.archive":      says("The archive to read first: s3://bucket/prefix, file:///dir or a path."),
	"Source.from":         says("The first time included: 2026-12-01T14:05:00Z, 2026-12-01, epoch milliseconds, -48h or retention. With no zone, UTC."),
	"Source.until":        says("The first time excluded. By default, the end as it stands at the first start."),
	"Source.offsets":      says("Ranges of offsets by partition, in place of times: {0: 100..200, 1: 50..}. The end is excluded."),
	"Source.where":        says("CEL over the upcast event. Records for which it is false are filtered."),
	"Source.sample":       says("A repeatable share of the records: 1%, or 1% of keys."),
	"Source.dlq":          says("A dead-letter topic, which makes the plan a drain."),
	"Source.dialect":      says("The headers of an in-house dead-letter framework."),
	"Source.max_attempts": says("How often a letter may have failed and still be sent back."),

	"Dialect.topic":      says("The header that names a letter's origin."),
	"Dialect.partition":  says("The header with the original partition."),
	"Dialect.offset":     says("The header with the original offset."),
	"Dialect.timestamp":  says("The header with the original timestamp."),
	"Dialect.group":      says("The header with the consumer group that failed."),
	"Dialect.exception":  says("Headers with the exception's class. The first that a letter has counts."),
	"Dialect.message":    says("Headers with the exception's message."),
	"Dialect.stacktrace": says("Headers with the stack trace."),
	"Dialect.numbers":    says("How numbers are written in headers.", dlq.Text, dlq.Binary),
	"Dialect.newest":     says("Which of repeated headers the latest failure wrote.", dlq.Last, dlq.First),
	"Dialect.strip":      says("Other headers to take off. A final * matches any text."),

	"Upcast.subject":      says("The subject whose versions the records have. By default <source topic>-<part>."),
	"Upcast.part":         says("What to upcast.", "value", "key"),
	"Upcast.message":      says("The Protobuf message. By default each record's own."),
	"Upcast.to":           says("A version, or latest, which is pinned at the first start."),
	"Upcast.versions":     says("Versions from outside the subject, by label, in order."),
	"Upcast.version_from": says("Where events with no schema id name their version."),
	"Upcast.repairs":      says("Mend what a bug wrote, within one version."),
	"Upcast.migrations":   says("Where the fields of each newer version come from."),
	"Upcast.contract":     says("The path of this event type's contract."),

	"Version.file":    says("The path of an Avro, JSON Schema or .proto file."),
	"Version.format":  says("The file's format, if its name and content leave doubt.", "avro", "json", "protobuf"),
	"Version.include": says("Folders to look for Protobuf imports in."),
	"Version.subject": says("Another subject, in place of a file."),
	"Version.version": says("The version of that subject."),
	"Version.message": says("The Protobuf message in this version."),

	"VersionFrom.field":  says("The dotted path of the JSON field that holds the version."),
	"VersionFrom.header": says("The header that holds the version."),
	"VersionFrom.fixed":  says("The one version that all events have."),
	"VersionFrom.json":   says("Events are JSON, though their schemas are Avro or Protobuf."),

	"Migration.from":  says("The version that it starts from."),
	"Migration.to":    says("The version that it leads to."),
	"Migration.tests": says("Examples that it must satisfy."),
	"Repair.name":     says("What reports and the reprise.repairs header call it."),
	"Repair.version":  says("The version whose records it mends."),
	"Repair.when":     says("CEL that selects the records to mend. By default all."),
	"Repair.tests":    says("Examples that it must satisfy."),
	"Changes.rename":  says("Old path: new path."),
	"Changes.set":     says("New path: CEL over the old event."),
	"Changes.drop":    says("Old paths that are not carried over. A pattern takes only what is left over."),
	"Changes.func":    says("A Go function that this binary was built with."),
	"Changes.within":  says("The same keys for a named type wherever it occurs, or for a path such as items[]. Expressions see it as self."),
	"Test.given":      says("An old event. Fields that are left out get their defaults or zero values."),
	"Test.want":       says("The new event. Only the fields that are named are compared."),

	"Target.topic":       says("The topic to publish to. {topic} stands for the source."),
	"Target.subject":     says("Where schemas are at the target. By default {topic}-value; {record} is the schema's full name."),
	"Target.rate":        says("For the whole job: 5000/s, 300k/min, 20MiB/s, a list of one in records and one in bytes, or unlimited."),
	"Target.timestamps":  says("Whether records keep their timestamps.", plan.KeepTimestamps, plan.StampNow),
	"Target.partitioner": says("How partitions are chosen.", plan.Partitioners...),
	"Target.provenance":  says("Whether to add reprise's headers. With false, an exact copy."),
	"Target.register":    says("Whether the job may register missing schemas."),
	"Target.create":      says("Whether the job may create missing topics, with the source's settings."),
	"Target.protect":     says("Consumer groups of the target that the job waits for."),
	"Target.only":        says("Globs that a drain's destinations must match."),
	"Protect.groups":     says("The consumer groups."),
	"Protect.max_lag":    says("How many offsets each may be behind."),
	"Rejects.topic":      says("The topic for rejected records. {topic} stands for the source."),
	"Rejects.max":        says("The error budget: a share such as 1%, the default, or a count."),

	"Contract.version":     says("The format of this file: 1."),
	"Contract.name":        says("The contract's name."),
	"Contract.owner":       says("The team that answers for it."),
	"Contract.description": says("What the events are."),
	"Contract.schema":      says("Fields that the target's schema must have, written as an Avro record."),
	"Contract.rules":       says("Conditions on the upcast event, in order."),
	"Contract.pii":         says("Path: mask. These values never appear in errors, samples or reports.", contract.Masks...),
	"Contract.identity":    says("The idempotency key, by which duplicates are dropped."),
	"Contract.time":        says("When an event happened, and how late it may be recorded."),
	"Contract.sla":         says("The level of service."),
	"Contract.evolution":   says("How the schema may change."),

	"Rule.name":     says("Rejections have the reason rule:NAME."),
	"Rule.check":    says("CEL that must be true. An error counts as false."),
	"Rule.severity": says("What becomes of a record that fails.", "reject", "warn"),
	"Rule.message":  says("What a rejection says, in place of the check."),

	"Identity.key":            says("The paths that two copies of an event have in common."),
	"Identity.window":         says("How many offsets of its partition a key is remembered for."),
	"Time.field":              says("The path of the event's own time."),
	"Time.max_lateness":       says("A record stamped more than this later is counted as a warning: 90s, 24h or 7d."),
	"SLA.freshness_seconds":   says("Recorded in reports, and not enforced."),
	"SLA.availability":        says("A percentage. Recorded in reports, and not enforced."),
	"SLA.max_event_bytes":     says("A larger value is rejected: 10KiB, 1MB or 10240."),
	"SLA.rows_per_day":        says("A day outside this range draws a warning: 10000..500000."),
	"Evolution.compatibility": says("What a new version must keep to.", contract.Modes...),
	"Evolution.deprecated":    says("Versions whose records are counted and warned about."),
}
