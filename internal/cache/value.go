package cache

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// Encode returns an entry that holds a value. The value is made of booleans,
// numbers other than floats, strings, arrays, slices, maps and structs. Any other
// part, and each unexported field, is left out.
//
// The standard library's decoders would add a quarter of a megabyte to every program.
func Encode(value any) []byte { return encode(nil, reflect.ValueOf(value)) }

func appendText(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func encode(b []byte, v reflect.Value) []byte {
	switch kind := v.Kind(); {
	case kind == reflect.Bool && v.Bool():
		return append(b, 1)
	case v.CanInt():
		return binary.AppendUvarint(b, uint64(v.Int()))
	case v.CanUint():
		return binary.AppendUvarint(b, v.Uint())
	case kind == reflect.String:
		return appendText(b, v.String())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				b = encode(appendText(b, field.Name), v.Field(i))
			}
		}
	case kind != reflect.Array && (kind != reflect.Slice && kind != reflect.Map || v.IsNil()):
		return append(b, 0)
	case kind == reflect.Map:
		b = binary.AppendUvarint(b, uint64(1+v.Len()))
		for _, key := range v.MapKeys() {
			b = encode(encode(b, key), v.MapIndex(key))
		}
	case v.Type() == reflect.TypeFor[[]byte]():
		return append(binary.AppendUvarint(b, uint64(1+v.Len())), v.Bytes()...)
	default:
		b = binary.AppendUvarint(b, uint64(1+v.Len()))
		for i := range v.Len() {
			b = encode(b, v.Index(i))
		}
	}
	return b
}

// Decode fills in the zero value that pointer points to from the start of an
// entry, and returns the rest. The value's byte slices are parts of the entry.
// It is an error if a struct's fields are not those that Encode saw.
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
