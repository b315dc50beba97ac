package gantry

import (
	"errors"
)

// A Resource is what has a native handle: a [*Buffer], an [*Event], a [*Stream],
// or a [*Program] from ImportProgram.
type Resource interface {
	resource() resource
}

type resource struct {
	kind   string
	object *object // nil if there is none
	view   *view   // of a buffer
}

func (b *Buffer[T]) resource() resource {
	if b == nil || b.view.alloc == nil {
		return resource{kind: "buffer"}
	}
	return resource{object: &b.view.alloc.object, view: &b.view}
}

func (e *Event) resource() resource {
	if e == nil || e.state == nil {
		return resource{kind: "event"}
	}
	return resource{object: &e.state.object}
}

func (s *Stream) resource() resource {
	if s.context() == nil {
		return resource{kind: "stream"}
	}
	return resource{object: &s.state.object}
}

func (p *Program) resource() resource {
	if p == nil || p.imported == nil {
		return resource{kind: "program"}
	}
	return resource{object: &p.imported.object}
}

func resolveResource(from Resource) (*object, *view, error) {
	if from == nil {
		return nil, nil, errNil("resource")
	}
	switch r := from.resource(); {
	case r.kind == "program":
		return nil, nil, errors.New("only a program from ImportProgram has a native handle")
	case r.object == nil:
		return nil, nil, errNil(r.kind)
	case r.view != nil:
		return r.object, r.view, r.view.check()
	default:
		return r.object, nil, nil
	}
}
