package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/fault"
	"github.com/reprise-stream/reprise/internal/spell"
	"github.com/reprise-stream/reprise/internal/units"
)

// A Finding is a reason not to start, from the preflight check that it names.
type Finding struct {
	Topic   string `json:"topic,omitempty"` // the source; set only in the sum of several jobs
	Check   string `json:"check"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Override says what happens if the check is allowed. It is empty where the
	// job could not run at all.
	Override string `json:"override,omitempty"`
	Allowed  bool   `json:"allowed"`
}

// The names of the checks, as --allow takes them.
const (
	checkColdStorage     = "cold-storage"
	checkCompatibility   = "compatibility"
	checkDamaged         = "damaged"
	checkDeletedKey      = "deleted-key"
	checkFraming         = "framing"
	checkGap             = "gap"
	checkHashKey         = "hash-key"
	checkJobTopic        = "job-topic"
	checkKeysChange      = "keys-change"
	checkLedgerLost      = "ledger-lost"
	checkLogAppendTime   = "log-append-time"
	checkMissingSchema   = "missing-schema"
	checkMissingTarget   = "missing-target"
	checkNewerData       = "newer-data"
	checkNoPath          = "no-path"
	checkNullKeys        = "null-keys"
	checkOlderSchema     = "older-schema"
	checkPartitionCount  = "partition-count"
	checkPIIInRejects    = "pii-in-rejects"
	checkPlanChanged     = "plan-changed"
	checkRegistryRules   = "registry-rules"
	checkRejectsTopic    = "rejects-topic"
	checkRetention       = "retention"
	checkSameTopic       = "same-topic"
	checkSchemaChanged   = "schema-changed"
	checkShardCount      = "shard-count"
	checkSourceRecreated = "source-recreated"
	checkSourceTruncated = "source-truncated"
	checkSuperseded      = "superseded"
	checkTargetNotEmpty  = "target-not-empty"
	checkTargetRecreated = "target-recreated"
	checkTimestampBounds = "timestamp-bounds"
	checkUnclearID       = "unclear-id"
	checkWindowMemory    = "window-memory"
)

var checks = []string{
	checkColdStorage, checkDamaged, checkFraming, checkGap, checkJobTopic, checkKeysChange, checkLogAppendTime, checkMissingSchema, checkMissingTarget, checkNewerData,
	checkNoPath, checkNullKeys, checkOlderSchema, checkPartitionCount, checkPlanChanged, checkRegistryRules, checkRejectsTopic, checkRetention,
	checkSameTopic, checkSchemaChanged, checkShardCount, checkSourceRecreated, checkSourceTruncated,
	checkTargetNotEmpty, checkTargetRecreated, checkTimestampBounds, checkUnclearID,
	checkCompatibility, checkHashKey, checkPIIInRejects, checkWindowMemory, checkLedgerLost, checkDeletedKey, checkSuperseded,
}

func checkAllowed(names []string) error {
	for _, name := range names {
		if !slices.Contains(checks, name) {
			return fault.Refusedf("no preflight check is called %q; %s", name, spell.Suggest(name, checks))
		}
	}
	return nil
}

// find records a finding, as allowed if it can be and the user said so.
func (r *runner) find(f Finding) {
	if f.Check == checkNoPath && r.plan.Drains() && r.plan.Rejects.Topic == "" { // they only stay where they are
		r.warnf("%s; %s", f.Message, f.Hint)
		return
	}
	f.Allowed = f.Override != "" && slices.Contains(r.options.Allow, f.Check)
	if slices.Contains(r.report.Findings, f) {
		return
	}
	r.report.Findings = append(r.report.Findings, f)
	if f.Allowed {
		r.log.Warn(fmt.Sprintf("allowed %s: %s", f.Check, f.Message))
	}
}

var errPreflight = errors.New("nothing was written")

// verdict turns the findings that were not allowed into an error.
func verdict(findings []Finding) error {
	var standing int64
	errorf := fault.Refusedf
	for _, f := range findings {
		if !f.Allowed {
			standing++
			if f.Check == checkGap || f.Check == checkDamaged {
				errorf = fault.Historyf
			}
		}
	}
	if standing == 0 {
		return nil
	}
	return errorf("preflight found %s; %w", units.Plural(standing, "problem"), errPreflight)
}
