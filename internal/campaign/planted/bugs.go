package main

// A bug is an edit of one file, and what the campaign must say of it. In the edit, PLANTED
// is true only in the run that has this bug, so that one build serves all.
type bug struct {
	name    string
	file    string
	after   string // text that the file has once
	insert  string
	symptom string // a regular expression
}

const (
	lease  = "internal/engine/job/lease.go"
	commit = "func (l *Lease) Commit(output []*kafka.Message, ledger []kafka.Message, c Checkpoint) error {\n"
)

var bugs = []bug{
	{
		name: "the checkpoint is outside the transaction", file: lease, after: commit,
		insert: `if PLANTED && len(output) > 0 {
			if _, err := l.producer.Commit(output, ledger...); err != nil { return err }
			output, ledger = nil, nil
		}`,
		symptom: "in the (replay's topics|restored topic): sent twice",
	},
	{
		name: "the ledger is outside the transaction", file: lease, after: commit,
		insert: `if PLANTED && len(ledger) > 0 {
			if _, err := l.producer.Commit(nil, ledger...); err != nil { return err }
			ledger = nil
		}`,
		symptom: "in the letters' origins: lost",
	},
	{
		name: "a run does not fence the one before it", file: lease, after: "	l := &Lease{store: s, role: r}\n",
		insert:  `if PLANTED { id += s.run }`,
		symptom: "sent twice",
	},
	{
		name: "a null key is published as an empty one", file: lease, after: commit,
		insert:  `for i := range output { if PLANTED && output[i].Key == nil { output[i].Key = []byte{} } }`,
		symptom: "changed or made up",
	},
	{
		name: "a job is claimed before its preflight", file: "internal/engine/runner.go", after: "func (r *runner) run(ctx context.Context) error {\n",
		insert: `if PLANTED {
			if lease, _, err := r.store.Claim(ctx, job.Role{Shards: 1}, nil); err == nil { lease.Close() }
		}`,
		symptom: "wrote before it failed",
	},
	{
		name: "an archive's commit overwrites its rival's", file: "archive/internal/delta/log.go", after: "		next := l.version + 1\n",
		insert:  `if PLANTED { _ = l.store.Put(ctx, entryKey(next), entry) }`,
		symptom: "in the archive: (lost|sent twice)",
	},
	{
		name: "compact replaces files that have been replaced", file: "archive/internal/table/table.go", after: "func (t *Table) Has(files ...*File) bool {\n",
		insert:  `if PLANTED && len(files) > 1 { return true }`,
		symptom: "in the archive: |finds fault with what is sound.*damaged",
	},
}
