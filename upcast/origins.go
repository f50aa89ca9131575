package upcast

import (
	"slices"

	"github.com/reprise-stream/reprise/upcast/internal/migrate"
)

// An Origin says where a field of the target comes from. Its How is "same", "renamed",
// "converted", "set" or "default".
type Origin = migrate.Origin

// Origins traces each field of the target back to a version, and lists the old paths that
// are not carried over on the way, though a set may read them. The error is that of [Upcaster.Check].
func (u *Upcaster) Origins(version string) (origins []Origin, left []string, err error) {
	if err := u.Check(version); err != nil || u.target == nil {
		return nil, nil, err
	}
	route := u.versions[version].route
	for _, step := range route {
		left = append(left, step.Lost...)
	}
	return migrate.Trace(route, u.target.root), slices.Compact(left), nil
}
