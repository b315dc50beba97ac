package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
)

type fileReport struct {
	File    string         `json:"file"`
	Images  []imageReport  `json:"images"`
	Devices []choiceReport `json:"devices"`
}

type imageReport struct {
	Format  devimage.Format `json:"format"`
	Arch    string          `json:"arch,omitempty"`
	Version string          `json:"version,omitempty"`
	Size    int             `json:"size,omitempty"`
	Needs   []string        `json:"needs"`
	Error   string          `json:"error,omitempty"`
	RunsOn  []string        `json:"runs_on"`
	Kernels []kernelReport  `json:"kernels"` // null if only a driver can tell
	Members []imageReport   `json:"members,omitempty"`
}

type kernelReport struct {
	Name   string        `json:"name"`
	Params []paramReport `json:"params"` // null if unknown
	Group  [3]int        `json:"group,omitzero"`
}

type paramReport struct {
	Name     string             `json:"name,omitempty"`
	Kind     devimage.ParamKind `json:"kind,omitempty"`
	Size     int                `json:"size,omitempty"`
	Class    devimage.Class     `json:"class,omitempty"`
	ReadOnly bool               `json:"read_only,omitempty"`
}

// A choiceReport says which image a device would try first, or why none.
type choiceReport struct {
	Selector string `json:"selector"`
	Name     string `json:"name"`
	Image    *int   `json:"image"`
	Error    string `json:"error,omitempty"`
}

func newFileReport(path string, images []devimage.Image, devices []gantry.DeviceInfo) fileReport {
	r := fileReport{File: path, Devices: []choiceReport{}}
	for _, img := range images {
		r.Images = append(r.Images, newImageReport(img, devices))
	}
	for _, d := range devices {
		choice := choiceReport{Selector: d.Selector, Name: d.Name}
		if best, err := d.Rank(images); err != nil {
			choice.Error = err.Error()
		} else {
			choice.Image = &best[0]
		}
		r.Devices = append(r.Devices, choice)
	}
	return r
}

func newImageReport(img devimage.Image, devices []gantry.DeviceInfo) imageReport {
	r := imageReport{
		Format: img.Format, Arch: img.Arch, Version: versionText(img.Version), Size: len(img.Data),
		Needs: img.Needs.Names(), Error: errorText(img.Err), RunsOn: []string{},
		Kernels: convert(img.Kernels, func(k devimage.Kernel) kernelReport {
			return kernelReport{k.Name, convert(k.Params, func(p devimage.Param) paramReport {
				return paramReport{p.Name, p.Kind, p.Size, p.Class, p.ReadOnly}
			}), k.Group}
		}),
		Members: convert(img.Members, func(m devimage.Image) imageReport { return newImageReport(m, devices) }),
	}
	slices.SortStableFunc(r.Kernels, func(a, b kernelReport) int { return strings.Compare(a.Name, b.Name) })
	for _, d := range devices {
		if _, err := d.Rank([]devimage.Image{img}); err == nil {
			r.RunsOn = append(r.RunsOn, d.Selector)
		}
	}
	return r
}

// convert keeps nil, which means unknown, apart from empty.
func convert[From, To any](list []From, f func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, v := range list {
		converted[i] = f(v)
	}
	return converted
}

func (r fileReport) writeText(w io.Writer) {
	fmt.Fprintf(w, "%s: %s\n", printable(r.File), plural(len(r.Images), "image"))
	for i, img := range r.Images {
		fmt.Fprintf(w, "\nImage %d: %s, %s\n", i, img.title(), byteSize(int64(img.Size)))
		img.writeText(w)
	}
	if len(r.Devices) > 0 {
		fmt.Fprintln(w, "\nDevices:")
	}
	for _, d := range r.Devices {
		if d.Image != nil {
			fmt.Fprintf(w, "  %s\tpicks image %d\n", d.Selector, *d.Image)
		} else {
			fmt.Fprintf(w, "  %s\t%s\n", d.Selector, printable(d.Error))
		}
	}
}

func (r imageReport) title() string {
	title := strings.TrimSpace(string(r.Format) + " " + r.Version)
	if r.Arch != "" {
		title += " for " + printable(r.Arch)
	}
	return title
}

func (r imageReport) writeText(w io.Writer) {
	row := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "  %s\t%s\n", label, printable(text))
		}
	}
	row("unusable", r.Error)
	row("needs", strings.Join(r.Needs, ", "))
	row("runs on", cmp.Or(strings.Join(r.RunsOn, ", "), "no local device"))
	for _, m := range r.Members {
		if len(m.RunsOn) == 0 {
			row("holds", m.title())
		} else {
			row("holds", m.title()+", which runs on "+strings.Join(m.RunsOn, ", "))
		}
	}
	if r.Kernels == nil {
		row("kernels", "only a driver can tell")
	} else if len(r.Kernels) == 0 {
		row("kernels", "none")
	}
	for _, k := range r.Kernels {
		row("kernel", k.signature())
	}
}

func (k kernelReport) signature() string {
	params := "..."
	if k.Params != nil {
		params = strings.Join(convert(k.Params, paramReport.declaration), ", ")
	}
	if k.Group == [3]int{} {
		return fmt.Sprintf("%s(%s)", k.Name, params)
	}
	return fmt.Sprintf("%s(%s) in groups of %dx%dx%d", k.Name, params, k.Group[0], k.Group[1], k.Group[2])
}

func (p paramReport) declaration() string {
	kind := cmp.Or(string(p.Kind), "?")
	switch {
	case p.ReadOnly:
		kind = "read-only " + kind
	case p.Class == devimage.ClassFloat:
		kind = fmt.Sprint("float", 8*p.Size)
	case p.Class == devimage.ClassInteger:
		kind = fmt.Sprint("int", 8*p.Size)
	case p.Size > 0:
		kind = plural(p.Size, "byte")
	}
	if p.Name == "" {
		return kind
	}
	return p.Name + ": " + kind
}
