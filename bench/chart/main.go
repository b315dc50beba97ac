// Command chart draws the ratios in the JSON that bench wrote, as SVG.
//
//	go run ./bench/chart cuda:0 <rows.json >chart.svg
package main

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: chart SELECTOR <rows.json >chart.svg")
		os.Exit(2)
	}
	if err := draw(os.Stdout, os.Stdin, os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "chart:", err)
		os.Exit(1)
	}
}

type row struct {
	Device, What, Unit string
	Gantry             float64 `json:"gantry_ns"`
	Baseline           float64 `json:"baseline_ns"`
	Target             *struct{}
}

// drawn keeps each ratio to a named peer or with a target, and the launches with the default settings. Of the many sizes of a job it keeps two or three.
func (r row) drawn() bool {
	job, peer := r.split()
	if r.Gantry <= 0 || r.Baseline <= 0 || !strings.HasPrefix(r.Unit, "x ") {
		return false
	}
	if strings.HasSuffix(job, "B") && !copySize.MatchString(job) || strings.HasSuffix(job, " 2^12") {
		return false
	}
	return peer != "C" || r.Target != nil || strings.HasSuffix(job, byDefault)
}

const byDefault = ", by default"

var (
	copySize  = regexp.MustCompile(` (4 B|1 MiB|1 GiB)$`)
	product   = regexp.MustCompile(`^(\w+):(\d+)x(\d+)x(\d+)x(\d+)$`)
	attention = regexp.MustCompile(`^attention:(\d+)x(\d+)x(\d+)$`)
)

// label spells out the short names that bench gives to shapes.
func label(job string) string {
	job = product.ReplaceAllString(job, "$1 product of $3×$5 by $5×$4, in a batch of $2")
	job = attention.ReplaceAllString(job, "attention, $1 heads of $3, sequence $2")
	return strings.TrimSuffix(strings.TrimSuffix(job, ", in a batch of 1"), byDefault)
}

// split returns the job of a row, and what it is compared with.
func (r row) split() (job, peer string) {
	if job, peer, ok := strings.Cut(r.What, ", against "); ok {
		return job, peer
	}
	return r.What, "C"
}

func draw(out io.Writer, in io.Reader, device string) error {
	var rows []row
	if err := json.NewDecoder(in).Decode(&rows); err != nil {
		return err
	}
	var peers []string
	byPeer := map[string][]row{}
	for _, r := range rows {
		if job, peer := r.split(); r.Device == device && r.drawn() {
			if byPeer[peer] == nil {
				peers = append(peers, peer)
			}
			// Some groups time the same job, and the last one counts.
			byPeer[peer] = append(slices.DeleteFunc(byPeer[peer], func(old row) bool {
				oldJob, _ := old.split()
				return label(oldJob) == label(job)
			}), r)
		}
	}
	if len(peers) == 0 {
		return fmt.Errorf("the input has no ratios for %s", device)
	}
	// Bars start at the peer's speed, on a scale where each doubling is as wide.
	const width, top, pitch, even, doubling = 860, 36, 18, 500.0, 90.0
	var bars strings.Builder
	y := top
	for _, peer := range peers {
		fmt.Fprintf(&bars, `<text x="10" y="%d" font-weight="bold">Against %s</text>`+"\n", y+20, html.EscapeString(peer))
		y += pitch + 8
		for _, r := range byPeer[peer] {
			job, _ := r.split()
			speed := r.Baseline / r.Gantry
			length, colour := doubling*math.Log2(speed), "#2a7ab0"
			if speed < 1 {
				colour = "#c9702a"
			}
			fmt.Fprintf(&bars, `<text x="22" y="%d">%s</text><rect x="%.1f" y="%d" width="%.1f" height="14" fill="%s"/><text x="%.1f" y="%d">%.2f</text>`+"\n",
				y+12, html.EscapeString(label(job)), even+min(length, 0), y, math.Abs(length), colour, even+max(length, 0)+6, y+12, speed)
			y += pitch
		}
	}
	_, err := fmt.Fprintf(out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="10" y="24" font-weight="bold">Gantry's speed as a multiple of the other's (logarithmic; right is faster)</text>
%s<path d="M%g %d V%d" stroke="black"/>
</svg>
`, width, y+10, bars.String(), even, top, y)
	return err
}
