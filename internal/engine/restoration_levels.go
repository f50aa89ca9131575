package engine

import (
	"context"
	"errors"

	"github.com/reprise-stream/reprise/internal/registry"
)

const noCompatibility = "NONE"

// force registers a version that the subject's compatibility level turned away.
// The source took it under a level that it may have had only for that moment.
func (r *restoration) force(ctx context.Context, e *placement, refusal error) (registry.Version, error) {
	level, own, err := r.registry.Compatibility(ctx, e.subject)
	if err != nil || level == "" || level == noCompatibility || r.registry.SetCompatibility(ctx, e.subject, noCompatibility) != nil {
		return registry.Version{}, refusal
	}
	if !own {
		level = ""
	}
	v, err := r.registry.Register(ctx, e.subject, e.edition.schema)
	return v, errors.Join(err, r.registry.SetCompatibility(context.WithoutCancel(ctx), e.subject, level))
}

// restoreLevel gives a subject the compatibility level that it had, unless it has one
// of its own that force cannot have left behind.
func (r *restoration) restoreLevel(ctx context.Context, subject string) {
	was := r.histories[subject].level
	is, own, err := r.registry.Compatibility(ctx, subject)
	if err == nil && was != "" && was != is && (!own || is == noCompatibility) {
		err = r.registry.SetCompatibility(ctx, subject, was)
	}
	if err != nil {
		r.warnf("%v; at the source it was %s", err, was)
	}
}

// compareLevel is for a subject that has all its versions already.
func (r *restoration) compareLevel(ctx context.Context, subject string) {
	was := r.histories[subject].level
	if is, _, err := r.registry.Compatibility(ctx, subject); err == nil && is != "" && was != "" && is != was {
		r.warnf("subject %s has the compatibility level %s at the target, and stays so; the archived one had %s", subject, is, was)
	}
}
