// Package layer finds the built-in layers by the names that GANTRY_LAYERS uses.
// Each lives in a package below this one.
package layer

import (
	"errors"
	"strings"
	"time"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/layer/count"
	"github.com/gantry-go/gantry/layer/fault"
	"github.com/gantry-go/gantry/layer/leaks"
	"github.com/gantry-go/gantry/layer/trace"
	"github.com/gantry-go/gantry/layer/validate"
)

// Parse returns the layers of a list such as "leaks,trace=out.json,validate",
// in the same order. It starts none of them. An empty list has no layers.
func Parse(spec string) ([]driver.Layer, error) {
	var layers []driver.Layer
	for entry := range strings.SplitSeq(spec, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			continue
		}
		name, value, _ := strings.Cut(entry, "=")
		l, err := build(strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(value))
		if err != nil {
			return nil, errs.Errorf("layer %q: %w", entry, err)
		}
		layers = append(layers, l)
	}
	return layers, nil
}

func build(name, value string) (driver.Layer, error) {
	switch {
	case value != "" && (name == "count" || name == "leaks"):
		return nil, errors.New("it takes no value")
	case name == "count":
		return count.New(nil), nil
	case name == "leaks":
		return leaks.New(nil), nil

	case name == "fault" && value == "":
		return nil, errors.New("it needs a rule, as in fault=alloc:3:oom")
	case name == "fault":
		rule, err := fault.ParseRule(value)
		return fault.New(rule), err

	case name == "trace" && value == "":
		return nil, errors.New("it needs a file, as in trace=out.json")
	case name == "trace":
		return trace.New(value), nil

	case name == "validate" && value == "":
		return validate.New(validate.DefaultPatience), nil
	case name == "validate":
		patience, err := time.ParseDuration(value)
		if err != nil || patience < 0 {
			return nil, errors.New("its value is how long a call may wait, as in validate=10s")
		}
		return validate.New(patience), nil
	}
	return nil, errors.New("no such layer; the known ones are count, fault=RULE, leaks, trace=FILE and validate")
}
