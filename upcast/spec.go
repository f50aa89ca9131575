package upcast

// A Schema is a schema's text with the schemas that it refers to.
type Schema struct {
	Format string // "AVRO", "JSON" or "PROTOBUF"; empty means Avro
	// Text is, for Protobuf, .proto source or a FileDescriptorProto in base64.
	Text string
	// Name is what a parent refers to it by: a type's name, a $ref's URL or an import's path.
	Name       string
	References []Schema
	// Message is the full name of a Protobuf message. Empty means the file's first.
	Message string
}

// A Message is one of the messages that a Protobuf file declares.
type Message struct {
	Name  string // the full name
	Index []int  // the path by which Confluent's framing names it
}

// A Version is one version of an event's schema.
type Version struct {
	Label  string
	Schema Schema
}

// A Spec says what to do with each event. Its parts mirror the keys of a plan.
type Spec struct {
	// Versions lists the schemas, oldest first. With none, bodies pass through
	// unread and Where sees only `record`.
	Versions   []Version
	To         string // the label of the version to write
	Repairs    []Repair
	Migrations []Migration
	Where      string // CEL over the upcast event; empty selects all
	Contract   *Contract
	// Observe lets an event that breaks its schema or a rule pass, with Violations.
	Observe bool

	// VersionField is the dotted path of the field in which an unframed JSON
	// event names its version: see [Upcaster.VersionOf]. A JSON target gets To
	// there, in the same shape. Another format gets it only if it has that field.
	VersionField string

	// Funcs are those that migrations and repairs may name.
	Funcs map[string]Func
	// Drain says that events are dead letters, so that expressions may read `dlq`.
	Drain bool
	// Schemaless, with no Versions, has Where see as `event` the JSON that a body
	// holds, or failing that, its text.
	Schemaless bool
}

// Changes say where the fields of a new record come from, and what becomes of
// the old ones. Fields that match by name or alias need no mention.
type Changes struct {
	Rename map[string]string  `json:"rename,omitempty"` // old path: new path
	Set    map[string]string  `json:"set,omitempty"`    // new path: CEL over the old event
	Drop   []string           `json:"drop,omitempty"`   // old paths, with * for any run of characters
	Within map[string]Changes `json:"within,omitempty"` // by type name, or by a path such as items[]
	Func   string             `json:"func,omitempty"`   // the name of one of the Spec's Funcs; not under Within
}

// A Repair mends records of one version before they are migrated.
type Repair struct {
	Name    string `json:"name,omitempty"`
	Version string `json:"version,omitempty"`
	When    string `json:"when,omitempty"` // CEL; empty means every record
	Changes
	Tests []Test `json:"tests,omitempty"`
}

// A Migration leads from one version to another.
type Migration struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	Changes
	Tests []Test `json:"tests,omitempty"`
}

// A Test is an example that a repair or a migration must satisfy. Fields left
// out of Given get their defaults or zero values, and only the fields named in
// Want are compared. Values are nil, bool, string, json.Number, []any and
// map[string]any; a timestamp is an RFC 3339 string or a number.
type Test struct {
	Given map[string]any `json:"given,omitempty"`
	Want  map[string]any `json:"want,omitempty"`
}

// A Contract is what every upcast event must satisfy besides its schema.
type Contract struct {
	Name  string `json:"name,omitempty"`
	Owner string `json:"owner,omitempty"`
	Rules []Rule `json:"rules,omitempty"`

	// Fields are what the schema of To must have. It may have more.
	Fields []Field `json:"-"`
	// PII gives paths, such as items[].name, their mask: redact, hash, clear or keep.
	// Their values, and those that they come from in other versions, are left out of
	// a [Rejection] and of [Upcaster.JSON].
	PII map[string]string `json:"-"`
	// HashKey keys the mask hash. Without it, such a mask rejects its record.
	HashKey []byte `json:"-"`
	// Identity lists the paths that make a Result's Identity, and Time is that of its Time.
	Identity []string `json:"-"`
	Time     string   `json:"-"`
}

// A Field is a path and the types that it may have, by the names of Avro's types and
// logical types, or as integer, number, timestamp or time. With none, any will do.
type Field struct {
	Path  string
	Types []string
}

// A Rule is a CEL condition over the upcast event. A rule that ends in an
// error counts as failed.
type Rule struct {
	Name     string `json:"name,omitempty"`
	Check    string `json:"check,omitempty"`
	Severity string `json:"severity,omitempty"` // "reject", the default, or "warn"
	Message  string `json:"message,omitempty"`  // what a rejection says, in place of the check

	// UnsetIsZero has an unset Protobuf field read as its zero value or as an empty message, as
	// it does for the rules in Confluent's registry. A wrapper is null all the same.
	UnsetIsZero bool `json:"-"`
}
