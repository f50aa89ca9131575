package replay

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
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
	if c := p.plan.Contract; c != nil && c.Masks() && p.plan.Selective() {
		p.warnf("event types that upcast does not list pass through with no mask")
	}
	if !p.plan.Hashes() {
		return nil
	}
	return p.checkHashKey()
}

// checkHashKey keeps a job from giving one value two hashes. The manifest holds a digest
// of the key that is salted, slow and short, since anyone may read the job topic.
func (p *preparation) checkHashKey() error {
	const shortest, rounds, size = 16, 100_000, 8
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
	sum, err := pbkdf2.Key(sha256.New, key, []byte("reprise hash key of job "+p.plan.Name), rounds, size)
	if err != nil {
		return fmt.Errorf("%s: %w", hashKeyVariable, err)
	}
	digest := hex.EncodeToString(sum)
	if was := p.manifest.HashKeyDigest; was != "" && was != digest {
		p.find(Finding{
			Check:    checkHashKey,
			Message:  fmt.Sprintf("job %s was started with another %s, so equal values would get different hashes", p.plan.Name, hashKeyVariable),
			Hint:     "set the key that it started with; or, " + hintNewName,
			Override: "hashes the rest with the new key",
		})
	}
	p.manifest.HashKeyDigest = digest
	return nil
}
