package upcast

// VersionOf returns the label of the version that a JSON body names in the
// Spec's VersionField. The value there, a string or a number, is a label, or
// ends in "/LABEL" or "/LABEL.json".
func (u *Upcaster) VersionOf(_ []byte) (label string, ok bool) { return "", false }
