// Package formats numbers the newest of each thing that reprise stores or loads. A release
// reads every format from 1 up to these.
package formats

const (
	Archive = 2 // a table's reprise.format
	Job     = 2 // a record of the job topic, a drain's ledger included
	Plan    = 1 // the version key of a plan or a contract
)
