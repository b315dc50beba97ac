package driver_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
)

// sample returns a value of type t that is not zero, where that is simple.
func sample(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 3, 3))
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String:
		v.SetString("name")
	case v.CanInt():
		v.SetInt(3)
	case v.CanUint():
		v.SetUint(7)
	case t.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				value.Set(sample(field.Type))
			}
		}
	}
	return v
}

func samples(n int, typ func(int) reflect.Type) (values []reflect.Value) {
	for i := range n {
		values = append(values, sample(typ(i)))
	}
	return values
}

func same(a, b []reflect.Value) bool {
	return slices.EqualFunc(a, b, func(a, b reflect.Value) bool { return reflect.DeepEqual(a.Interface(), b.Interface()) })
}

// eachCall runs f for every function field of both tables, present or future.
// through makes the call by way of a hook, and reports whether it got through.
func eachCall(t *testing.T, f func(t *testing.T, op driver.Op, through func(driver.Hook) (reached bool, err error))) {
	tables(t, driver.Intercept, f)
	tables(t, driver.InterceptInstance, f)
}

func tables[T any](t *testing.T, intercept func(*T, driver.Hook) *T, f func(*testing.T, driver.Op, func(driver.Hook) (bool, error))) {
	for field := range reflect.TypeFor[T]().Fields() {
		if field.Type.Kind() != reflect.Func || slices.Contains([]string{"Stop", "Disown", "Track", "EndJob", "GraphJob", "Reach", "WhileIdle"}, field.Name) {
			continue
		}
		t.Run(field.Name, func(t *testing.T) {
			f(t, driver.Op(field.Name), func(h driver.Hook) (reached bool, err error) {
				args, results := samples(field.Type.NumIn(), field.Type.In), samples(field.Type.NumOut(), field.Type.Out)
				next := new(T)
				if d, ok := any(next).(*driver.Device); ok {
					d.DestroyGraph = func(driver.Graph) error { return nil }
				}
				reflect.ValueOf(next).Elem().FieldByIndex(field.Index).Set(reflect.MakeFunc(field.Type, func(got []reflect.Value) []reflect.Value {
					reached = true
					if !same(got, args) {
						t.Error("the arguments changed on the way down")
					}
					return results
				}))
				call := reflect.ValueOf(intercept(next, h)).Elem().FieldByIndex(field.Index)
				if call.IsNil() {
					t.Fatal("the adapter does not cover this call")
				}
				got := call.Call(args)
				if len(got) > 0 {
					err, _ = got[len(got)-1].Interface().(error)
				}
				if err == nil && !same(got, results) {
					t.Error("the results changed on the way up")
				}
				return reached, err
			})
		})
	}
}

func TestHookSeesEveryCall(t *testing.T) {
	eachCall(t, func(t *testing.T, op driver.Op, through func(driver.Hook) (bool, error)) {
		var seen []driver.Op
		reached, err := through(func(c *driver.Call) (func(error), error) {
			seen = append(seen, c.Op)
			return func(error) { seen = append(seen, c.Op) }, nil
		})
		if !reached || err != nil || !slices.Equal(seen, []driver.Op{op, op}) {
			t.Errorf("reached the driver: %v; error: %v; the hook saw %v", reached, err, seen)
		}
	})
}

func TestOnlyReleasesOutliveARefusal(t *testing.T) {
	releases := []driver.Op{"Close", "DestroyStream", "Drain", "DestroyEvent", "Free", "Unmap",
		"FreeStaging", "Unload", "EndCapture", "DestroyGraph", "Leaked"}
	refusal := errors.New("refused")
	eachCall(t, func(t *testing.T, op driver.Op, through func(driver.Hook) (bool, error)) {
		var told error
		reached, err := through(func(*driver.Call) (func(error), error) {
			return func(err error) { told = err }, refusal
		})
		if reached != slices.Contains(releases, op) {
			t.Errorf("reached the driver: %v", reached)
		}
		if !errors.Is(told, refusal) || !errors.Is(err, refusal) && op != driver.OpLeaked {
			t.Errorf("the caller got %v and the hook %v", err, told)
		}
	})
}

func TestMissingCallsStayMissing(t *testing.T) {
	for field, value := range reflect.ValueOf(*driver.Intercept(new(driver.Device), nil)).Fields() {
		if value.Kind() == reflect.Func && value.IsNil() == (field.Name == "Leaked") {
			t.Errorf("%s is nil: %v", field.Name, value.IsNil())
		}
	}
}

func TestRefusedCaptureLeavesNoGraph(t *testing.T) {
	var destroyed driver.Graph
	d := driver.Intercept(&driver.Device{
		EndCapture:   func(driver.Stream) (driver.Graph, error) { return 5, nil },
		DestroyGraph: func(g driver.Graph) error { destroyed = g; return nil },
	}, func(*driver.Call) (func(error), error) { return nil, driver.ErrOutOfMemory })
	if g, err := d.EndCapture(1); g != 0 || err == nil || destroyed != 5 {
		t.Errorf("got graph %d and error %v; destroyed %d", g, err, destroyed)
	}
}

func TestHookLearnsOfAPanic(t *testing.T) {
	var told error
	d := driver.Intercept(&driver.Device{Lend: func(_ driver.Stream, f func() error) error { return f() }},
		func(*driver.Call) (func(error), error) { return func(err error) { told = err }, nil })
	defer func() {
		if p := recover(); p != "mine" || told == nil {
			t.Errorf("recovered %v; the hook got %v", p, told)
		}
	}()
	_ = d.Lend(1, func() error { panic("mine") })
}

func TestCallDescribesItself(t *testing.T) {
	var got []driver.Call
	d := driver.Intercept(&driver.Device{
		Alloc:  func(int, bool) (driver.Memory, error) { return driver.Memory{Buffer: 4}, nil },
		Copy:   func(driver.Stream, driver.View, driver.View) error { return nil },
		Query:  func(driver.Event) (bool, error) { return true, nil },
		Launch: func(driver.Stream, *driver.Launch) error { return nil },
	}, func(c *driver.Call) (func(error), error) { return func(error) { got = append(got, *c) }, nil })

	dst, src := driver.View{Buffer: 4, Size: 8}, driver.View{Buffer: 4, Offset: 8, Size: 8}
	launch := &driver.Launch{Info: &driver.KernelInfo{Kernel: devimage.Kernel{Name: "blur"}}}
	_, _ = d.Alloc(16, true)
	_ = d.Copy(2, dst, src)
	_, _ = d.Query(3)
	_ = d.Launch(2, launch)
	want := []driver.Call{
		{Op: driver.OpAlloc, Object: driver.Buffer(4), Bytes: 16, Pinned: true},
		{Op: driver.OpCopy, Stream: 2, Dst: dst, Src: src, Bytes: 8},
		{Op: driver.OpQuery, Object: driver.Event(3), Done: true},
		{Op: driver.OpLaunch, Stream: 2, Name: "blur", Launch: launch},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
