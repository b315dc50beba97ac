package archive

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"strings"
)

// The instances of a generic function are nearly the same, and a library has many.
// Differences are a list of steps, each some new bytes and then a part of the base:
//
//	LENGTH BYTES LENGTH OFFSET
//
// An offset counts from the end of the last part, so most take one byte.
// compress/flate would do, but what it writes may change with Go, and gen's files must not.
const (
	largeFile  = 384 << 10 // a smaller one stores each record whole, which makes for shorter diffs
	maxPatched = 1 << 20
	maxChain   = 100 // of records that are each the base of the next, which bounds the time to read one
	minMatch   = 4
	candidates = 24 // how many earlier records are tried as the base of each
)

// texts returns what follows the name on each record's line.
func texts(records []Record, tight bool) []string {
	all, data, size := make([]string, len(records)), make([][]byte, len(records)), 0
	for i, r := range records {
		data[i], _ = r.Data() // what is damaged stays so
		all[i] = base64.RawStdEncoding.EncodeToString(data[i])
		size += len(all[i])
	}
	namesakes, chain := map[string][]int{}, make([]int, len(records))
	var firsts []int // of each name, which often share code with their neighbours
	for i, r := range records {
		if size <= largeFile && !tight || len(data[i]) > maxPatched {
			continue
		}
		stem, _, _ := strings.Cut(r.Kind+" "+r.Name, "[")
		earlier := namesakes[stem]
		bases := earlier
		if len(earlier) == 0 {
			bases = firsts
		}
		for _, j := range bases[max(len(bases)-candidates, 0):] {
			if text := fmt.Sprint(i-j, ":", base64.RawStdEncoding.EncodeToString(differences(data[j], data[i]))); len(text) < len(all[i]) {
				all[i], chain[i] = text, chain[j]+1
			}
		}
		if chain[i] == maxChain {
			continue
		}
		if namesakes[stem] = append(earlier, i); len(earlier) == 0 {
			firsts = append(firsts, i)
		}
	}
	return all
}

func differences(base, data []byte) (steps []byte) {
	places := map[[minMatch]byte][]int{}
	for i := 0; i+minMatch <= len(base); i++ {
		if key := [minMatch]byte(base[i:]); len(places[key]) < 64 {
			places[key] = append(places[key], i)
		}
	}
	for done, end, i := 0, 0, 0; done < len(data); i++ {
		length, offset := 0, 0
		if i+minMatch <= len(data) {
			for _, at := range places[[minMatch]byte(data[i:])] {
				n := minMatch
				for at+n < len(base) && i+n < len(data) && base[at+n] == data[i+n] {
					n++
				}
				if n > length || n == length && offset < end {
					length, offset = n, at
				}
			}
		}
		if length > minMatch || i == len(data) {
			steps = append(binary.AppendUvarint(steps, uint64(i-done)), data[done:i]...)
			steps = binary.AppendVarint(binary.AppendUvarint(steps, uint64(length)), int64(offset-end))
			done, end, i = i+length, offset+length, i+length-1
		}
	}
	return steps
}

func patch(base, steps []byte) (data []byte, err error) {
	number := func(most int) int {
		n, size := binary.Uvarint(steps)
		if size <= 0 || n > uint64(most) {
			err = ErrDamaged
			return 0
		}
		steps = steps[size:]
		return int(n)
	}
	for end := 0; len(steps) > 0; {
		fresh := number(len(steps))
		if fresh > len(steps) {
			return nil, ErrDamaged
		}
		data, steps = append(data, steps[:fresh]...), steps[fresh:]
		length := number(len(base))
		zigzag := number(2*len(base) + 1)
		offset := end + (zigzag>>1 ^ -(zigzag & 1))
		if end = offset + length; offset < 0 || end > len(base) {
			return nil, ErrDamaged
		}
		if data = append(data, base[offset:offset+length]...); err != nil || len(data) > maxPatched {
			return nil, ErrDamaged
		}
	}
	return data, nil
}
