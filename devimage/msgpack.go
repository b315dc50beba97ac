package devimage

import "errors"

// A msgpack reads MessagePack as it goes, and builds no tree. Its first error
// sticks, and every value is zero from then on.
type msgpack struct {
	reader
	at uint64
}

// A token is a scalar, or the head of a list or a map.
type token struct {
	kind tokenKind
	n    uint64 // the number, or how many elements or pairs follow
	text []byte
}

type tokenKind int

const (
	tokenOther tokenKind = iota
	tokenNumber
	tokenText
	tokenList
	tokenMap
)

func (m *msgpack) take(size uint64) []byte {
	b := m.slice("a value", m.at, size)
	m.at += size
	return b
}

func (m *msgpack) bigEndian(size uint64) (n uint64) {
	for _, b := range m.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (m *msgpack) next() token {
	switch b := m.bigEndian(1); {
	case b < 0x80:
		return token{kind: tokenNumber, n: b}
	case b < 0x90:
		return token{kind: tokenMap, n: b - 0x80}
	case b < 0xa0:
		return token{kind: tokenList, n: b - 0x90}
	case b < 0xc0:
		return token{kind: tokenText, text: m.take(b - 0xa0)}
	case b == 0xc2, b == 0xc3: // false and true
		return token{kind: tokenNumber, n: b - 0xc2}
	case b == 0xc0, b >= 0xe0: // nil, and small negative numbers
	case 0xc4 <= b && b <= 0xc6: // bytes
		m.take(m.bigEndian(1 << (b - 0xc4)))
	case b == 0xca, b == 0xcb: // floats
		m.take(4 << (b - 0xca))
	case 0xcc <= b && b <= 0xd3:
		return token{kind: tokenNumber, n: m.bigEndian(1 << (b & 3))}
	case 0xd9 <= b && b <= 0xdb:
		return token{kind: tokenText, text: m.take(m.bigEndian(1 << (b - 0xd9)))}
	case b == 0xdc, b == 0xdd:
		return token{kind: tokenList, n: m.bigEndian(2 << (b - 0xdc))}
	case b == 0xde, b == 0xdf:
		return token{kind: tokenMap, n: m.bigEndian(2 << (b - 0xde))}
	default:
		m.fail("a value is of an unknown type")
	}
	return token{}
}

//go:noinline
func (m *msgpack) fail(why string) {
	if m.err == nil {
		m.err = errors.New(why)
	}
}

func (m *msgpack) want(kind tokenKind) token {
	t := m.next()
	if t.kind != kind {
		m.fail("a value is of the wrong type")
		return token{}
	}
	return t
}

//go:noinline
func (m *msgpack) text() []byte { return m.want(tokenText).text }

// size reads a number that an int holds on any machine.
func (m *msgpack) size() int {
	n := m.want(tokenNumber).n
	if n > maxInput {
		m.fail("a size is false")
		return 0
	}
	return int(n)
}

// skip passes over one value, however deep, without recursion.
func (m *msgpack) skip() {
	for left := uint64(1); left > 0 && m.err == nil; left-- {
		switch t := m.next(); t.kind {
		case tokenList:
			left += t.n
		case tokenMap:
			left += 2 * t.n
		}
	}
}

// list calls read for each element, which it must take.
func (m *msgpack) list(read func()) {
	for n := m.want(tokenList).n; n > 0 && m.err == nil; n-- {
		read()
	}
}

// fields calls read for each key of a map. It must take the value, or skip it.
func (m *msgpack) fields(read func(key []byte)) {
	for n := m.want(tokenMap).n; n > 0 && m.err == nil; n-- {
		read(m.text())
	}
}
