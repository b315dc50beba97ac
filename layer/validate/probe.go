package validate

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// maxCompared is how much of a view is compared before and after a kernel.
const maxCompared = 8 << 20

// A guardProbe holds a buffer's guard zones as the work left them.
type guardProbe struct {
	use
	repairs int
	zones   [2][]byte
}

// A changeProbe holds a view's bytes before and after the work.
type changeProbe struct {
	use
	touches       int
	before, after []byte
}

// plan chooses the probes. It is called with the checker's lock held.
func (j *job) plan() {
	for _, u := range j.uses {
		b := u.buffer
		if u.stray && b.guard > 0 && !slices.ContainsFunc(j.guards, func(p guardProbe) bool { return p.buffer == b }) {
			// Only now is the buffer sure to outlive work that is queued on it.
			if b.damaged {
				b.damaged = false
				b.repairs++
				j.repairs = append(j.repairs, b)
			}
			j.guards = append(j.guards, guardProbe{use: u, repairs: b.repairs})
		}
		u.to = min(u.to, u.from+maxCompared)
		planned := slices.ContainsFunc(j.changes, func(p changeProbe) bool { return p.buffer == b && p.span == u.span })
		if u.access == mayWrite && j.waits && b.unsettled == 0 && !b.exposed && !planned {
			j.changes = append(j.changes, changeProbe{use: u})
		}
	}
}

// look queues a copy of a view. If it cannot, it returns nil and the check is
// left out: the program's own call will meet whatever is wrong with the device.
func (d *device) look(j *job, v driver.View) []byte {
	s, err := d.staging.get(v.Size)
	if err != nil {
		return nil
	}
	j.slots = append(j.slots, s)
	if d.next.Read(j.stream.handle, s.memory[:v.Size], v) != nil {
		return nil
	}
	return s.memory[:v.Size]
}

func (p *changeProbe) view() driver.View {
	return p.buffer.shift(driver.View{Buffer: p.buffer.handle, Offset: p.from, Size: p.to - p.from})
}

func (d *device) probeBefore(j *job) {
	for _, b := range j.repairs {
		if d.fillGuards(j.stream.handle, b) != nil {
			d.mu.Lock()
			b.damaged = true
			d.mu.Unlock()
		}
	}
	for i := range j.changes {
		j.changes[i].before = d.look(j, j.changes[i].view())
	}
}

func (d *device) probeAfter(j *job) {
	for i := range j.guards {
		for side, zone := range j.guards[i].buffer.guards() {
			j.guards[i].zones[side] = d.look(j, zone)
		}
	}
	for i := range j.changes {
		j.changes[i].after = d.look(j, j.changes[i].view())
	}
}

// judge reads the probes of a job that has ended, and returns the first finding.
func (d *device) judge(j *job) (found error) {
	for _, p := range j.guards {
		found = cmp.Or(found, d.judgeGuards(j, p))
	}
	for _, p := range j.changes {
		if p.before != nil && p.after != nil {
			found = cmp.Or(found, d.judgeChange(j, p))
		}
	}
	return found
}

func (d *device) judgeGuards(j *job, p guardProbe) error {
	b := p.buffer
	var hits []string
	for side, zone := range p.zones {
		if bytes.Count(zone, []byte{guardByte}) == len(zone) {
			continue
		}
		hit := differences(zone, bytes.Repeat([]byte{guardByte}, len(zone)))
		start := b.guards()[side].Offset - b.guard
		hits = append(hits, fmt.Sprintf("%d to %d", start+hit.from, start+hit.to-1))
	}
	defer slim.Hold(&d.mu)()
	if hits == nil || b.damaged || b.repairs != p.repairs {
		return nil // no damage, or that of earlier work
	}
	b.damaged = true

	// In a graph, each kernel that was given the buffer is a suspect.
	var suspects []string
	for _, u := range j.uses {
		if u.buffer == b && u.stray && !slim.Contains(suspects, u.by) {
			suspects = append(suspects, u.by)
		}
	}
	return errs.Errorf("validate: %w: %s%s wrote bytes %s of argument %d, a buffer of %d bytes",
		ErrOverrun, strings.Join(suspects, " or "), at(j.caller), strings.Join(hits, " and "), p.arg, b.size)
}

func (d *device) judgeChange(j *job, p changeProbe) error {
	changed := differences(p.before, p.after)
	w := j.write(p.use, span{p.from + changed.from, p.from + changed.to})

	defer slim.Hold(&d.mu)()
	b := p.buffer
	if b.touches != p.touches || b.exposed {
		return nil // the change may be another's
	}
	err := b.race(w)
	if !w.empty() {
		b.record(w)
	}
	return err
}

// differences returns the shortest span outside which a and b are equal.
func differences(a, b []byte) span {
	const step = 256
	from, to := 0, len(a)
	for from+step <= to && bytes.Equal(a[from:from+step], b[from:from+step]) {
		from += step
	}
	for from < to && a[from] == b[from] {
		from++
	}
	for from+step <= to && bytes.Equal(a[to-step:to], b[to-step:to]) {
		to -= step
	}
	for from < to && a[to-1] == b[to-1] {
		to--
	}
	return span{from, to}
}
