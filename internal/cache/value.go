package cache

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// PutValue stores a value and the bytes that follow it, for Decode. The value is made of
// booleans, integers, strings, arrays, slices, maps and structs. It is an error if any other
// part, or an unexported field, is not zero: Decode would not give it back.
func (c *Cache) PutValue(key Key, value any, rest []byte) error {
	if c == nil {
		return nil
	}
	entry, err := encode(value)
	if err != nil {
		return err
	}
	return c.Put(key, append(entry, rest...))
}

// The standard library's decoders would add a quarter of a megabyte to every program.
func encode(value any) ([]byte, error) {
	var e encoder
	if e.value(reflect.ValueOf(value)); e.lost != nil {
		return nil, errors.New("cache: an entry cannot hold a part of type " + e.lost.String())
	}
	return e.entry, nil
}

type encoder struct {
	entry []byte
	lost  reflect.Type
}

//go:noinline
func (e *encoder) number(n uint64) { e.entry = binary.AppendUvarint(e.entry, n) }

func (e *encoder) text(s string) {
	e.number(uint64(len(s)))
	e.entry = append(e.entry, s...)
}

func (e *encoder) leaveOut(v reflect.Value) {
	if !v.IsZero() {
		e.lost = v.Type()
	}
}

func (e *encoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool && v.Bool():
		e.number(1)
	case v.CanInt():
		e.number(uint64(v.Int()))
	case v.CanUint():
		e.number(v.Uint())
	case kind == reflect.String:
		e.text(v.String())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				e.text(field.Name)
				e.value(v.Field(i))
			} else {
				e.leaveOut(v.Field(i))
			}
		}
	case kind != reflect.Array && (kind != reflect.Slice && kind != reflect.Map || v.IsNil()):
		e.leaveOut(v)
		e.number(0)
	case kind == reflect.Map:
		e.number(uint64(1 + v.Len()))
		for _, key := range v.MapKeys() {
			e.value(key)
			e.value(v.MapIndex(key))
		}
	case v.Type() == reflect.TypeFor[[]byte]():
		e.number(uint64(1 + v.Len()))
		e.entry = append(e.entry, v.Bytes()...)
	default:
		e.number(uint64(1 + v.Len()))
		for i := range v.Len() {
			e.value(v.Index(i))
		}
	}
}

// Decode fills in the zero value that pointer points to from the start of an
// entry, and returns the rest. The value's byte slices are parts of the entry.
// It is an error if a struct's fields are not those that PutValue saw.
func Decode(entry []byte, pointer any) (rest []byte, err error) {
	d := decoder{rest: entry}
	if d.value(reflect.ValueOf(pointer).Elem()); d.failed {
		return nil, errors.New("cache: the entry has another format")
	}
	return d.rest, nil
}

type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	if d.failed = d.failed || size <= 0; d.failed {
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// has reports whether n more bytes are there.
func (d *decoder) has(n uint64) bool {
	d.failed = d.failed || n > uint64(len(d.rest))
	return !d.failed
}

func (d *decoder) bytes(n uint64) (b []byte) {
	if d.has(n) {
		b, d.rest = d.rest[:n:n], d.rest[n:]
	}
	return b
}

func (d *decoder) value(v reflect.Value) {
	t := v.Type()
	if t.Kind() == reflect.Struct {
		for i := 0; i < t.NumField() && !d.failed; i++ {
			if field := t.Field(i); field.IsExported() {
				name := d.bytes(d.number())
				d.failed = d.failed || string(name) != field.Name
				d.value(v.Field(i))
			}
		}
		return
	}
	switch n := d.number(); {
	case n == 0:
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(int64(n))
	case v.CanUint():
		v.SetUint(n)
	case t.Kind() == reflect.String:
		v.SetString(string(d.bytes(n)))
	case t == reflect.TypeFor[[]byte]():
		v.SetBytes(d.bytes(n - 1))
	case d.has(n - 1):
		d.elements(v, int(n-1))
	}
}

func (d *decoder) elements(v reflect.Value, n int) {
	switch t := v.Type(); {
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range n {
			key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			d.value(key)
			d.value(element)
			v.SetMapIndex(key, element)
		}
		return
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, n, n))
	case t.Kind() != reflect.Array || t.Len() != n:
		d.failed = true
		return
	}
	for i := range n {
		d.value(v.Index(i))
	}
}
