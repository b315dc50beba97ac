package ir

import (
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/printing"
	"github.com/gantry-go/gantry/internal/slim"
)

// Verify checks that k keeps the rules of a form, on which passes and emitters
// rely. It does not look into the functions that k calls.
func Verify(k *Kernel, form Form) error {
	v := verifier{k: k, form: form, states: make(map[*Instr]state, Size(k.Body))}
	if err := v.list(k.Body); err != nil {
		return errs.Errorf("kernel %s: %w", k.Name, err)
	}
	return nil
}

// VerifyFunc checks a function of the stored form.
func VerifyFunc(f *Func) error {
	v := verifier{f: f, form: Stored, states: map[*Instr]state{}}
	if err := v.list(f.Body); err != nil {
		return errs.Errorf("function %s: %w", f.Name, err)
	}
	return nil
}

type verifier struct {
	k      *Kernel // one of these two is nil
	f      *Func
	form   Form
	states map[*Instr]state
}

// A state is what an instruction is to the one that is being verified.
type state uint8

const (
	unseen state = iota
	around
	visible
	gone
)

func (v *verifier) list(list []*Instr) error {
	for i, in := range list {
		if problem := v.problem(in, i == len(list)-1); problem != "" {
			return errs.Errorf("%s from %v: %s", in.Op, in.Pos, problem)
		}
		if in.Op.HasBody() {
			v.states[in] = around
			for _, nested := range [2][]*Instr{in.Body, in.Else} {
				if err := v.list(nested); err != nil {
					return err
				}
			}
		}
		v.states[in] = visible
	}
	for _, in := range list {
		v.states[in] = gone
	}
	return nil
}

func (v *verifier) problem(in *Instr, last bool) string {
	switch {
	case v.states[in] != unseen:
		return "appears twice"
	case !in.Op.In(v.form) || in.IsConst():
		return "has no place in this form"
	case slices.ContainsFunc(in.Args, v.hidden):
		return "an operand is not visible"
	case !hasItsFields(in):
		return "wrong fields"
	case (in.Op == OpBreak || in.Op == OpReturn) && !last:
		return "is not the last of its list"
	case in.Op == OpBreak && (v.states[in.Target] != around || in.Target.Op == OpIf):
		return "its target is not around it"
	case (in.Op.IsCollective() || in.Op.IsSubGroup()) && v.k != nil && (v.k.Items() == 0 || v.k.Exact):
		return "the kernel has no group size"
	case !v.allows(in.Type) || !v.typed(in):
		return "wrong types or operands"
	}
	return ""
}

func (v *verifier) hidden(a *Instr) bool {
	return a == nil || a.Type == Void || !v.allows(a.Type) || !a.IsConst() && v.states[a] != visible
}

func (v *verifier) allows(t Type) bool {
	switch {
	case t == Ref:
		return v.form < Resolved
	case t.Lanes() > 1:
		return v.form >= Expanded
	}
	return true
}

// hasItsFields reports whether in sets the fields that its operation needs, and no others.
func hasItsFields(in *Instr) bool {
	op := in.Op
	return (in.Var != nil) == op.is(hasVar) && (in.Target != nil) == op.is(hasTarget) && (in.Func != nil) == op.is(hasFunc) &&
		((in.Mem != nil) == op.is(hasMem) || op.IsAccess() || op == OpMachine) && (in.Width > 0) == op.is(hasWidth) &&
		(in.Imm == 0 || op.is(hasImm) || op.HasDim() && uint64(in.Imm) < 3) &&
		(len(in.Body) == 0 || op.HasBody()) && (len(in.Else) == 0 || op == OpIf)
}

// matches reports whether operands and a result have the types of an opInfo.
func matches(types string, args []*Instr, result Type) bool {
	if len(args) != len(types)-1 {
		return false
	}
	same := Void
	for i, letter := range []byte(types) {
		t := result
		if i < len(args) {
			t = args[i].Type
		}
		var ok bool
		switch letter {
		case '-', 'b', 'w', 'x', 'r':
			ok = t == [...]Type{'-': Void, 'b': Bool, 'w': I32, 'x': I64, 'r': Ref}[letter]
		case 'I', 'F':
			ok = letter == 'I' && t.IsInt() || letter == 'F' && t.IsFloat()
		default:
			if same == Void {
				same = t
			}
			ok = t == same && (t.IsInt() && letter != 'f' || t.IsFloat() && letter != 'i' && letter != 'l' ||
				t == Bool && (letter == 'l' || letter == 'a') || t == Ref && letter == 'a')
		}
		if !ok {
			return false
		}
	}
	return true
}

func (v *verifier) typed(in *Instr) bool {
	types := opTable[in.Op].types
	if in.Op.IsAccess() {
		return v.access(in, types)
	}
	if types != "" && !matches(types, in.Args, in.Type) {
		return false
	}
	t, a := in.Type, Void
	if len(in.Args) > 0 {
		a = in.Args[0].Type
	}
	takes := func(types ...Type) bool {
		return slices.EqualFunc(in.Args, types, func(x *Instr, t Type) bool { return x.Type == t })
	}
	isOneOf := func(types []Type) bool { return takes() && uint64(in.Imm) < uint64(len(types)) && types[in.Imm] == t }
	switch in.Op {
	case OpParam:
		index, offset := in.ParamAt()
		return v.k != nil && takes() && fits(t, in.Width) && t != Ref && uint(index) < uint(len(v.k.Params)) &&
			v.k.Params[index].Memory == nil && offset%in.Width == 0 && offset+in.Width <= v.k.Params[index].Size
	case OpLen, OpAddress:
		return in.Mem.Space == Global
	case OpFresh, OpReserve:
		return in.Mem.Space == Shared
	case OpPrint:
		return t == Void && len(in.Args) <= printing.MaxWords && takes(slim.Repeat([]Type{I64}, len(in.Args))...)
	case OpRsqrt:
		return t == F32
	case OpApprox:
		return t == F32 && uint64(in.Imm) < uint64(numApproximations)
	case OpFault:
		return t == Void && (takes(I32) || takes(I32, I64))
	case OpEq, OpNe:
		return a.IsInt() || a == Ref
	case OpFToF:
		return takes(a) && a.Kind() == KindFloat && t.Kind() == KindFloat && (a == F32) != (t == F32)
	case OpBitcast:
		return takes(a) && (isBits(a, t) || isBits(t, a))
	case OpPack:
		return t.Lanes() > 1 && takes(slim.Repeat([]Type{t.Lane()}, t.Lanes())...)
	case OpExtract:
		return takes(a) && a.Lanes() > 1 && t == a.Lane() && uint64(in.Imm) < uint64(a.Lanes())
	case OpGet:
		return t == in.Var.Type && t != Void && takes()
	case OpSet:
		return t == Void && takes(in.Var.Type)
	case OpArg:
		return v.f != nil && isOneOf(v.f.Params) || v.k != nil && takes() && uint64(in.Imm) < uint64(len(v.k.Inputs)) && v.k.Inputs[in.Imm].Type == t && t != Void
	case OpInvoke:
		var numbers []Type
		for _, input := range in.Func.Routine.Inputs {
			if input.Memory == nil {
				numbers = append(numbers, input.Type)
			}
		}
		return t == Void && takes(numbers...) && len(numbers)+len(in.Func.Memories) == len(in.Func.Routine.Inputs)
	case OpCall:
		return t == Void && takes(in.Func.Params...)
	case OpResult:
		return v.states[in.Target] == visible && (in.Target.Op == OpCall || in.Target.Op == OpMachine) && isOneOf(in.Target.Func.Results)
	case OpReturn:
		return t == Void && (v.f == nil && takes() || v.f != nil && takes(v.f.Results...))
	}
	return true
}

// isBits reports whether an integer type holds the bits of a float type.
func isBits(integer, float Type) bool {
	return integer == I32 && (float == F32 || float == F16) || integer == I64 && float == F64
}

func (v *verifier) access(in *Instr, types string) bool {
	args, offset := in.Args, I64
	if in.Mem != nil {
		offset = in.Mem.Space.OffsetType()
	} else if last := len(args) - 1; last > 0 && args[last].Type == Ref {
		args = args[:last]
	} else {
		return false
	}
	if len(args) == 0 || args[0].Type != offset || in.Imm != int64(int32(in.Imm)) {
		return false
	}
	if v.form >= Resolved && (in.Op.IsAtomic() && in.Mem.Space == Private || in.Op != OpLoad && in.Mem.Space == Table) {
		return false
	}
	switch in.Op {
	case OpLoad:
		return len(args) == 1 && fits(in.Type, in.Width)
	case OpStore:
		return len(args) == 2 && in.Type == Void && fits(args[1].Type, in.Width)
	}
	return matches(types, args[1:], in.Type) && in.Width == in.Type.Size()
}

func fits(t Type, width int) bool {
	return width == t.Size() && t != F16 || t == I32 && (width == 1 || width == 2)
}
