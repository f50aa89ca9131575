package app

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/reprise-stream/reprise/internal/fault"
)

// shard reads --shard, and returns zeros without it.
func (in *invocation) shard(c *cli.Context) (index, count int, err error) {
	text := c.String("shard")
	if text == "" {
		return 0, 0, nil
	}
	own, all, _ := strings.Cut(text, "/")
	if strings.EqualFold(own, "auto") {
		if own = cmp.Or(in.getenv("JOB_COMPLETION_INDEX"), in.getenv("AWS_BATCH_JOB_ARRAY_INDEX")); own == "" {
			return 0, 0, fault.WithHint(fault.Refusedf("--shard: %s needs JOB_COMPLETION_INDEX or AWS_BATCH_JOB_ARRAY_INDEX, and neither is set", text),
				"run it in a Kubernetes Job with completionMode: Indexed, or in an array job of AWS Batch")
		}
		text = own + "/" + all
	}
	index, badIndex := strconv.Atoi(own)
	count, badCount := strconv.Atoi(all)
	if badIndex != nil || badCount != nil || index < 0 || index >= count {
		return 0, 0, fault.Refusedf("--shard: %q is not I/N: three shards are 0/3, 1/3 and 2/3", text)
	}
	return index, count, nil
}
