package app

import "testing"

func TestAnArchivesLabelLacksOnlyItsSecrets(t *testing.T) {
	for url, want := range map[string]string{
		"s3://lake/team@eu/kafka":         "s3://lake/team@eu/kafka",
		"file:///home/me@corp/a:b@c":      "file:///home/me@corp/a:b@c",
		"backups/me@corp":                 "backups/me@corp",
		"s3://token@lake/kafka":           "s3://lake/kafka",
		"s3://key:se/cr@t@lake/kafka":     "s3://lake/kafka",
		"s3://lake/kafka?Signature=a@b/c": "s3://lake/kafka",
	} {
		if got := withoutSecrets(url); got != want {
			t.Errorf("%s has the label %s, want %s", url, got, want)
		}
	}
}
