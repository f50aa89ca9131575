package archive

// Replicas returns the topic's replication factor as last seen, or 0 if unknown.
func (t *Table) Replicas() int { return t.snapshot.Replication.Factor }

// Compatibility returns, for each archived subject whose registry would say, the
// compatibility level last in force: the subject's own, or else the global one.
func (t *Table) Compatibility() map[string]string {
	levels := map[string]string{}
	for subject, compatibility := range t.snapshot.Catalog.Compatibility {
		levels[subject] = compatibility.Level
	}
	return levels
}

// Last identifies the newest record that was archived from a partition, if any was.
// Its leader epoch is -1 if Kafka's log did not say.
func (t *Table) Last(partition int32) (offset int64, leaderEpoch int32, ok bool) {
	last := t.snapshot.Partitions[partition].Last
	if last == nil {
		return 0, 0, false
	}
	return last.Offset, last.LeaderEpoch, true
}
