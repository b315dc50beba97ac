// Package shader reads from a Vulkan SPIR-V module what its compute shaders take.
//
// A shader's parameters are its storage buffers and the members of its uniform
// blocks, in the order of their sets and bindings, and then the members of its
// push constants. A member that is a buffer reference takes a buffer.
package shader

import (
	"cmp"
	"errors"
	"slices"

	"github.com/gantry-go/gantry/internal/errs"
)

// A Module describes the compute shaders of a module.
type Module struct {
	Capabilities []uint32
	Entries      []Entry
}

// An Entry is one compute shader.
type Entry struct {
	Name     string
	Group    [3]Side
	Params   []Param
	Bindings []Binding
	Push     int // bytes of push constants
	Shared   int // bytes of shared memory, without any whose size is computed from a specialisation constant
	Private  int // bytes in the variables of one item, in the whole module
}

// A Side is the size of a group in one dimension.
type Side struct {
	Size   int
	Chosen bool // the launch sets it, through the specialisation constant ID
	ID     uint32
}

// A Binding is a storage buffer or a uniform block.
type Binding struct {
	Set, Number uint32
	Uniform     bool
	Size        int // without an array of unknown length at its end
}

// A Param is a parameter, and where its argument goes.
type Param struct {
	Name    string
	Kind    Kind
	Binding int // an index in Bindings, or -1 for the push constants
	Offset  int // in the block, unless it is Bound

	Element  // of a value; or of a buffer that is one array, and otherwise zero
	ReadOnly bool
}

// A Kind is a way to pass an argument.
type Kind uint8

// The kinds.
const (
	Value   Kind = iota
	Address      // a buffer, as a reference
	Bound        // a buffer, through a descriptor
)

// An Element is a type of that many bytes. Lanes is 1 for a number, more for a
// vector, and otherwise 0.
type Element struct {
	Size, Lanes int
	Float       bool
}

// Limits that keep a hostile module's cost in proportion.
const (
	maxDeclared = 1 << 20
	maxParams   = 1 << 16 // of all entries together
	maxName     = 1 << 10
	maxSize     = 1 << 40
)

// Read describes a little-endian module. It fails for one that is damaged, or
// that has a compute shader which needs more than buffers and values.
func Read(data []byte) (*Module, error) {
	r := newReader()
	if err := r.read(data); err != nil {
		return nil, err
	}
	if len(r.entries) == 0 {
		return nil, errors.New("it has no compute shader")
	}
	m := &Module{Capabilities: r.capabilities}
	work := 0
	for _, e := range r.entries {
		variables := r.variables
		if listsAll := data[5] >= 4; listsAll && len(r.entries) > 1 {
			variables = e.listed
		}
		entry, err := r.describe(e, variables)
		if err != nil {
			return nil, errs.Errorf("shader %s: %w", e.name, err)
		}
		if work += len(entry.Params) + len(variables); work > maxParams {
			return nil, errs.Errorf("its shaders have over %d parameters and variables", maxParams)
		}
		m.Entries = append(m.Entries, entry)
	}
	return m, nil
}

func (r *reader) describe(e entryPoint, variables []uint32) (Entry, error) {
	entry := Entry{Name: e.name, Params: []Param{}, Private: r.private}
	if err := r.group(&entry, e.function); err != nil {
		return entry, err
	}
	var blocks []*thing
	for _, id := range variables {
		switch v := r.get(id); {
		case v.op != opVariable:
		case v.class == classWorkgroup:
			entry.Shared = min(entry.Shared+r.pointee(v).size, maxSize)
		case v.class == classUniformConstant:
			return entry, errs.Errorf("%s is an image or a sampler, and Gantry makes none", r.label(v))
		case v.class == classUniform || v.class == classStorageBuffer || v.class == classPushConstant:
			blocks = append(blocks, v)
		}
	}
	place := func(v *thing) uint64 {
		if v.class == classPushConstant {
			return 1<<64 - 1
		}
		return uint64(v.set)<<32 | uint64(v.binding)
	}
	slices.SortStableFunc(blocks, func(a, b *thing) int { return cmp.Compare(place(a), place(b)) })
	for i, v := range blocks {
		if i > 0 && place(v) == place(blocks[i-1]) {
			if r.isStorage(v) && r.isStorage(blocks[i-1]) { // two views of one buffer
				last := &entry.Params[len(entry.Params)-1]
				last.Element, last.ReadOnly = Element{}, false
				continue
			}
			return entry, errs.Errorf("%s and %s have the same place", r.label(blocks[i-1]), r.label(v))
		}
		if err := r.addBlock(&entry, v); err != nil {
			return entry, err
		}
	}
	return entry, nil
}

func (r *reader) group(e *Entry, function uint32) error {
	sides := r.get(r.groupSize).operands
	if sizes := r.get(function).operands; r.groupSize == 0 && len(sizes) == 3 {
		for i, size := range sizes {
			e.Group[i].Size = int(size)
		}
	} else if len(sides) == 3 {
		for i, id := range sides {
			c := r.get(id)
			e.Group[i] = Side{Size: c.size, Chosen: c.op == opSpecConstant, ID: c.specID}
		}
	}
	if min(e.Group[0].Size, e.Group[1].Size, e.Group[2].Size) == 0 {
		return errors.New("it states no group size that Vulkan 1.2 reads; compile it for vulkan1.2")
	}
	return nil
}

func (r *reader) isStorage(v *thing) bool {
	return v.class == classStorageBuffer || v.class == classUniform && r.pointee(v).bufferBlock
}

//go:noinline
func (r *reader) label(v *thing) string { return cmp.Or(v.name, r.pointee(v).name, "a variable") }

func (r *reader) addBlock(e *Entry, v *thing) error {
	block, index := r.pointee(v), -1
	if block.op != opTypeStruct {
		return errs.Errorf("%s is an array of buffers; give each a binding of its own", r.label(v))
	}
	if size := (block.end + 3) &^ 3; v.class == classPushConstant {
		e.Push = size
	} else if index = len(e.Bindings); r.isStorage(v) {
		p := r.buffer(block)
		p.Name, p.Kind, p.Binding, p.ReadOnly = cmp.Or(v.name, p.Name), Bound, index, p.ReadOnly || v.readOnly
		e.Params, e.Bindings = append(e.Params, p), append(e.Bindings, Binding{v.set, v.binding, false, block.end})
		return nil
	} else {
		e.Bindings = append(e.Bindings, Binding{v.set, v.binding, true, size})
	}
	if len(e.Params)+len(block.operands) > maxParams {
		return errs.Errorf("it has over %d parameters", maxParams)
	}
	for i, id := range block.operands {
		t, m := r.get(id), r.member(block, i)
		p := Param{Element: t.element}
		if p.Size = r.sizeAs(t, m); t.op == opTypePointer {
			p = r.buffer(r.get(t.of))
			p.Kind = Address
		} else if p.Size == 0 {
			return errs.Errorf("member %d of %s has no known size", i, r.label(v))
		}
		if m.offset+r.sizeAs(t, m) > block.end {
			return errs.Errorf("member %d of %s is described after the block", i, r.label(v))
		}
		p.Name, p.Binding, p.Offset = m.name, index, m.offset
		e.Params = append(e.Params, p)
	}
	return nil
}

// buffer says what it can of a block's contents.
func (r *reader) buffer(block *thing) Param {
	p := Param{Name: block.name}
	if block.op != opTypeStruct || len(block.operands) != 1 {
		return p
	}
	only, array := r.member(block, 0), r.get(block.operands[0])
	p.Name, p.ReadOnly = cmp.Or(only.name, p.Name), only.readOnly
	if array.op == opTypeRuntimeArray && only.offset == 0 {
		if p.Element = r.get(array.of).element; p.Size != array.stride {
			p.Element = Element{Size: array.stride}
		}
	}
	return p
}
