package contract

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/reprise-stream/reprise/upcast/internal/codec"
	"github.com/reprise-stream/reprise/upcast/internal/expr"
	"github.com/reprise-stream/reprise/upcast/internal/migrate"
	"github.com/reprise-stream/reprise/upcast/internal/schema"
)

// AddMask compiles a mask: redact, hash, clear or keep. It returns the steps of the path.
func (c *Contract) AddMask(path, how string, key []byte) ([]string, error) {
	steps, types, err := migrate.Reach(c.side, path)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(steps, func(step string) bool { return step != expr.Each }) {
		return nil, fmt.Errorf("%q is not a field; name one, like email or items[].name", path)
	}
	masks := map[string]migrate.Mask{"redact": redact, "hash": hasher(key).mask, "clear": empty, "keep": nil}
	mask, known := masks[how]
	if !known {
		return nil, fmt.Errorf("there is no mask %q; use redact, hash, clear or keep", how)
	}
	for _, t := range types {
		if how == "hash" && !slices.ContainsFunc(t.Choices(), hashable) {
			return nil, fmt.Errorf("%s is %s, which cannot hold a hash; hash text, bytes, a UUID or a long, such as each item with [], or else redact or clear it", path, t)
		}
	}
	if mask != nil {
		c.masks, c.masked = append(c.masks, migrate.Masking(c.side, steps, mask)), append(c.masked, slices.Clone(steps))
	}
	return steps, nil
}

// Masks reports whether Mask changes anything.
func (c *Contract) Masks() bool { return len(c.masks) > 0 }

// Mask applies the masks in the order in which they were added.
func (c *Contract) Mask(x *migrate.Executor, event codec.Node) (_ codec.Node, err error) {
	for _, step := range c.masks {
		if event, err = x.Run(step, event); err != nil {
			break
		}
	}
	return event, err
}

// inBranch applies a mask to what a union holds, unless that is nothing.
func inBranch(d *codec.Doc, t *schema.Type, n codec.Node, mask migrate.Mask) (codec.Node, error) {
	i, held := d.Branch(n)
	if kind := t.Branches[i].Kind; kind == schema.Null || kind == schema.Absent {
		return n, nil
	}
	held, err := mask(d, t.Branches[i], held)
	return d.Union(i, held), err
}

const redacted = "REDACTED"

// standIns keep a JSON string that is redacted to its format.
var standIns = map[string]string{
	"email": "redacted@example.invalid", "uuid": uuid.Nil.String(), "date": "1970-01-01", "date-time": "1970-01-01T00:00:00Z",
	"ipv4": "0.0.0.0", "ipv6": "::", "uri": "about:blank",
}

// redact keeps the shape of a value and nothing else.
func redact(d *codec.Doc, t *schema.Type, n codec.Node) (codec.Node, error) {
	switch {
	case t.Kind == schema.Union:
		return inBranch(d, t, n, redact)
	case t.Kind == schema.Opaque:
		return codec.Text(d, strconv.Quote(redacted)), nil
	case (t.Kind == schema.String || t.Kind == schema.Bytes) && t.Logical == schema.Plain && t.Symbols == nil:
		return codec.Text(d, cmp.Or(standIns[t.Syntax], redacted)), nil
	case t.Kind != schema.Record && t.Kind != schema.Array:
		return expr.Zero(d, t)
	}
	parts := slices.Clone(d.Children(n))
	if t.Kind == schema.Record {
		parts = parts[:len(t.Fields)] // the very names of undeclared fields may tell
	}
	for i, part := range parts {
		var err error
		if parts[i], err = redact(d, codec.ChildType(t, i), part); err != nil {
			return n, d.InChild(err, t, n, i)
		}
	}
	return d.Group(parts...), nil
}

// empty is the mask clear.
func empty(d *codec.Doc, t *schema.Type, _ codec.Node) (codec.Node, error) {
	if t.Optional() {
		return d.Union(0, codec.Node{}), nil
	}
	return expr.Zero(d, t)
}

// A hasher is a key for HMAC-SHA-256.
type hasher []byte

func hashable(t *schema.Type) bool {
	if t = t.Unwrapped(); t.Logical != schema.Plain || t.Symbols != nil {
		return t.Logical == schema.UUID
	}
	return slices.Contains([]schema.Kind{schema.String, schema.Bytes, schema.Long, schema.Ulong, schema.Integer}, t.Kind) ||
		(t.Kind == schema.Fixed && t.Size <= sha256.Size)
}

// mask hashes a number by its digits and a UUID by its text, so that a value has one
// digest whatever holds it.
func (key hasher) mask(d *codec.Doc, t *schema.Type, n codec.Node) (codec.Node, error) {
	switch {
	case len(key) == 0:
		return n, errors.New("there is no key to hash it with")
	case t.Kind == schema.Union:
		return inBranch(d, t, n, key.mask)
	case !hashable(t):
		return n, fmt.Errorf("%s cannot hold a hash", t)
	case t.Logical == schema.Wrapper:
		held, err := key.mask(d, t.Unwrapped(), d.Child(n, 0))
		return d.Group(held), err
	}
	mac := hmac.New(sha256.New, key)
	switch {
	case t.Logical == schema.UUID:
		mac.Write([]byte(d.UUID(t, n)))
	case t.Kind == schema.Long, t.Kind == schema.Ulong:
		mac.Write(d.Show(nil, t, n))
	default:
		mac.Write(d.Text(n))
	}
	return digestAs(d, t, mac.Sum(nil))
}

func digestAs(d *codec.Doc, t *schema.Type, sum []byte) (codec.Node, error) {
	switch number := int64(binary.BigEndian.Uint64(sum) >> 1); {
	case t.Logical == schema.UUID, t.Syntax == "uuid":
		sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // version 8, of RFC 9562
		return d.PutUUID(t, uuid.UUID(sum).String())
	case t.Syntax == "email":
		return codec.Text(d, hex.EncodeToString(sum)+"@example.invalid"), nil
	case t.Kind == schema.String:
		return codec.Text(d, hex.EncodeToString(sum)), nil
	case t.Kind == schema.Bytes:
		return codec.Text(d, sum), nil
	case t.Kind == schema.Fixed:
		return codec.Text(d, sum[:t.Size]), nil
	case t.Kind == schema.Integer:
		return codec.Text(d, strconv.FormatInt(number, 10)), nil
	default:
		return codec.Int(number), nil
	}
}
