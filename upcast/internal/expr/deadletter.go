package expr

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// A DeadLetter is what a dead letter's headers say of it, which expressions see
// as `dlq`. Text that they do not give is empty, and a number is -1.
type DeadLetter struct {
	// Where the record was when it failed.
	Topic     string
	Partition int32
	Offset    int64

	Exception string // the root cause's class, or a reason code
	Message   string
	Group     string // of the consumer that failed
	Dialect   string // whose headers these are
	Attempts  int    // how often it has been drained before
}

var deadLetterType = types.NewObjectType("the dead letter")

var deadLetterFields = map[string]originField{
	"topic":     letterText(func(l *DeadLetter) string { return l.Topic }),
	"exception": letterText(func(l *DeadLetter) string { return l.Exception }),
	"message":   letterText(func(l *DeadLetter) string { return l.Message }),
	"group":     letterText(func(l *DeadLetter) string { return l.Group }),
	"dialect":   letterText(func(l *DeadLetter) string { return l.Dialect }),
	"partition": letterNumber(func(l *DeadLetter) int64 { return int64(l.Partition) }),
	"offset":    letterNumber(func(l *DeadLetter) int64 { return l.Offset }),
	"attempts":  letterNumber(func(l *DeadLetter) int64 { return int64(l.Attempts) }),
}

func letterText(get func(*DeadLetter) string) originField {
	return originField{types.StringType, func(o *Origin) ref.Val { return types.String(get(o.DeadLetter)) }}
}

func letterNumber(get func(*DeadLetter) int64) originField {
	return originField{types.IntType, func(o *Origin) ref.Val {
		if n := get(o.DeadLetter); n >= 0 {
			return types.Int(n)
		}
		return types.NullValue
	}}
}
