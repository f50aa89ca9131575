package engine

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/reprise-stream/reprise/internal/engine/job"
	"github.com/reprise-stream/reprise/internal/engine/plan"
)

// hashKeyVariable is where Options.HashKey comes from by default.
const hashKeyVariable = "REPRISE_HASH_KEY"

// checkContracts checks what the plan's contracts need of the job.
func (p *preparation) checkContracts() error {
	if p.plan.Private() && p.rejects != nil {
		p.find(Finding{
			Check:    checkPIIInRejects,
			Message:  fmt.Sprintf("the contract has pii, and rejected records would go to %s as they were read, with no mask", p.rejects.Name),
			Hint:     "do without a rejects topic, or guard that topic as the source is guarded",
			Override: "writes them there",
		})
	}
	if p.plan.Selective() && slices.ContainsFunc(p.plan.Upcast, func(u plan.Upcast) bool { return u.Contract != nil && u.Contract.Masks() }) {
		p.warnf("event types that upcast does not list pass through with no mask")
	}
	if !p.plan.Hashes() {
		return nil
	}
	return p.checkHashKey()
}

// keyDigest is what a job's manifest holds of the hash key. It is salted, slow and short,
// since anyone may read the job topic.
func keyDigest(key, job string) (string, error) {
	const rounds, size = 100_000, 8
	sum, err := pbkdf2.Key(sha256.New, key, []byte("reprise hash key of job "+job), rounds, size)
	if err != nil {
		return "", fmt.Errorf("%s: %w", hashKeyVariable, err)
	}
	return hex.EncodeToString(sum), nil
}

// checkHashKey keeps a job from giving one value two hashes.
func (p *preparation) checkHashKey() error {
	const shortest = 16
	key := p.options.HashKey
	if key == "" {
		p.find(Finding{
			Check:   checkHashKey,
			Message: "the contract hashes a field, and " + hashKeyVariable + " is not set",
			Hint:    "set it to a secret of your own, such as the output of: openssl rand -hex 32",
		})
		return nil
	}
	if len(key) < shortest {
		p.warnf("%s is shorter than %d bytes; whoever guesses it can test values against their hashes", hashKeyVariable, shortest)
	}
	digest, err := keyDigest(key, p.store.Name())
	if was := p.manifest.HashKeyDigest; err == nil && was != "" && was != digest {
		p.findOtherKey(fmt.Sprintf("job %s was started", p.plan.Name))
	}
	p.manifest.HashKeyDigest = digest
	return err
}

// checkOthersHashKeys holds a job that starts, as each drain does, to the key of the
// last job that has hashed into each of those topics.
func (p *preparation) checkOthersHashKeys(ctx context.Context, topics ...*destination) error {
	if !p.plan.Hashes() || p.options.HashKey == "" || p.resuming() {
		return nil
	}
	jobs, err := job.List(ctx, p.target, p.log)
	if err != nil {
		return err
	}
	for _, to := range topics {
		name, last := "", &job.Manifest{}
		for other, listed := range jobs {
			if m := listed.Manifest; m != nil && m.HashKeyDigest != "" && m.Target.Name == to.Name && m.Target.ID == to.ID && m.Started.After(last.Started) {
				name, last = other, m
			}
		}
		if name == "" || !to.exists {
			continue
		}
		if digest, err := keyDigest(p.options.HashKey, name); err != nil {
			return err
		} else if digest != last.HashKeyDigest {
			p.findOtherKey(fmt.Sprintf("job %s has written to %s", name, to.Name))
		}
	}
	return nil
}

func (p *preparation) findOtherKey(who string) {
	p.find(Finding{
		Check:    checkHashKey,
		Message:  fmt.Sprintf("%s with another %s, so equal values would get different hashes", who, hashKeyVariable),
		Hint:     "set the key that it had",
		Override: "hashes the rest with the new key",
	})
}
