package fault

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// ParseRule reads a rule as GANTRY_LAYERS spells it: up to three words with
// colons between them, in any order and letter case. One names a kind of call,
// one is N (or N+ for Onward), and one is "oom" or "lost": "launch:3:lost".
func ParseRule(spec string) (Rule, error) {
	var r Rule
	for word := range strings.SplitSeq(spec, ":") {
		word = strings.ToLower(strings.TrimSpace(word))
		digits, onward := strings.CutSuffix(word, "+")
		n, notNumber := strconv.Atoi(digits)
		op := slices.IndexFunc(ops(), func(op string) bool { return strings.EqualFold(op, word) })

		var twice bool
		switch {
		case word == "oom":
			twice, r.Err = r.Err != nil, driver.ErrOutOfMemory
		case word == "lost":
			twice, r.Err = r.Err != nil, driver.ErrDeviceLost
		case notNumber == nil && n > 0:
			twice, r.N, r.Onward = r.N != 0, n, onward
		case op >= 0:
			twice, r.Op = r.Op != "", driver.Op(ops()[op])
		default:
			return Rule{}, errs.Errorf("%q is not a number from 1, oom, lost, or one of the calls %s", word, strings.Join(ops(), ", "))
		}
		if twice {
			return Rule{}, errs.Errorf("%q is the second word of its kind in %q; list the layer once for each rule", word, spec)
		}
	}
	return r, nil
}

func (r Rule) check() error {
	if r.N < 0 {
		return errs.Errorf("the rule's N is %d, but calls count from 1", r.N)
	}
	if r.Op != "" && !slim.Contains(ops(), string(r.Op)) {
		return errs.Errorf("the rule's Op is %q, not one of %s", r.Op, strings.Join(ops(), ", "))
	}
	return nil
}

// ops lists the calls that can fail.
func ops() []string {
	names := []string{string(driver.OpOpen), string(driver.OpImport)}
	for field := range reflect.TypeFor[driver.Device]().Fields() {
		if t := field.Type; t.Kind() == reflect.Func && t.NumOut() > 0 && t.Out(t.NumOut()-1) == reflect.TypeFor[error]() {
			names = append(names, field.Name)
		}
	}
	return names
}
