package expr

import (
	"strconv"

	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

// asPrinted is the function within which a float field reads as the shortest number that
// names it: 0.1, and not 0.10000000149011612.
const asPrinted = "asPrinted"

func printFloats(general interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := general.(interpreter.InterpretableCall); ok && call.Function() == asPrinted {
		return &printing{call}, nil
	}
	return general, nil
}

type printing struct{ interpreter.InterpretableV2 }

func (p *printing) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	found, _ := frame.ResolveName(frameVar)
	if f, ok := found.(*Frame); ok && !f.printsFloats {
		f.printFloats(true)
		defer f.printFloats(false)
	}
	return p.InterpretableV2.Exec(frame)
}

func (p *printing) Eval(vars interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(vars, p.Exec)
}

func (f *Frame) printFloats(on bool) {
	f.printsFloats = on
	clear(f.maps) // which hold their values as they were read
}

func (f *Frame) float(v float64) float64 {
	if f.printsFloats {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64) // it reads all that is so written
	}
	return v
}
