// Package calltable completes and stacks the structs of calls that package driver
// declares. That is done by reflection, once, so that a new call needs no change
// here and costs nothing when it is made.
package calltable

import (
	"errors"
	"reflect"
	"strings"

	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// Inherit returns next with the exported fields that over sets replaced.
func Inherit[T any](over, next *T) *T {
	if over == nil {
		return next
	}
	merged := *next
	overwrite(&merged, over)
	return &merged
}

func overwrite(table, over any) {
	dst := reflect.ValueOf(table).Elem()
	for field, value := range reflect.ValueOf(over).Elem().Fields() {
		if field.IsExported() && !value.IsZero() {
			dst.FieldByIndex(field.Index).Set(value)
		}
	}
}

// FillUnsupported replaces each nil call that is not tagged optional with one that fails.
func FillUnsupported[T any](t *T) { fillUnsupported(t) }

func fillUnsupported(t any) {
	for field, call := range reflect.ValueOf(t).Elem().Fields() {
		if call.Kind() != reflect.Func || !call.IsNil() || Has(field.Tag, "optional") {
			continue
		}
		call.Set(reflect.MakeFunc(field.Type, func([]reflect.Value) []reflect.Value {
			var results []reflect.Value
			for out := range field.Type.Outs() {
				results = append(results, reflect.Zero(out))
			}
			results[len(results)-1] = reflect.ValueOf(errs.Errorf("the driver has no %s: %w", field.Name, errors.ErrUnsupported))
			return results
		}))
	}
}

// Has reports whether a call's tag, such as `call:"optional,polls"`, has a word.
func Has(tag reflect.StructTag, word string) bool {
	return slim.Contains(strings.Split(tag.Get("call"), ","), word)
}
