package engine

import (
	"maps"

	"github.com/reprise-stream/reprise/internal/engine/plan"
)

// Terms are what a report records of a contract.
type Terms struct {
	Name          string            `json:"name"`
	Fingerprint   string            `json:"fingerprint"`
	Owner         string            `json:"owner"`
	SLA           SLA               `json:"sla"`
	Compatibility string            `json:"compatibility,omitempty"`
	PII           map[string]string `json:"pii,omitempty"` // the mask of each path
	// Unjudged lists what the contract promises and the job cannot judge.
	Unjudged []string `json:"unjudged"`
}

// An SLA is a contract's level of service.
type SLA struct {
	FreshnessSeconds float64 `json:"freshness_seconds,omitempty"`
	Availability     float64 `json:"availability,omitempty"`
	MaxEventBytes    int64   `json:"max_event_bytes,omitempty"`
	RowsPerDay       string  `json:"rows_per_day,omitempty"` // such as "10000..500000"
}

func describeContracts(p *plan.Plan) (all []Terms) {
	for _, c := range p.Contracts() {
		t := Terms{
			Name: c.Name, Fingerprint: c.Fingerprint(), Owner: c.Owner, Compatibility: c.Evolution.Compatibility, PII: maps.Clone(c.PII), Unjudged: append([]string{}, c.Unjudged...),
			SLA: SLA{FreshnessSeconds: float64(c.SLA.FreshnessSeconds), Availability: float64(c.SLA.Availability), MaxEventBytes: int64(c.SLA.MaxEventBytes)},
		}
		if c.SLA.RowsPerDay != nil {
			t.SLA.RowsPerDay = c.SLA.RowsPerDay.String()
		}
		all = append(all, t)
	}
	return all
}
