// Package fileurl reads file: URLs alike on every system.
package fileurl

import (
	"cmp"
	"net/url"
	"path/filepath"
	"strings"
)

// Path returns the path that u names, without the slash that a URL has before a drive letter.
func Path(u *url.URL) string {
	path := cmp.Or(u.Opaque, u.Path)
	if rest := strings.TrimPrefix(path, "/"); filepath.VolumeName(rest) != "" {
		return rest
	}
	return path
}
