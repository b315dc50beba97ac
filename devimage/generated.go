package devimage

import (
	"runtime"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry/internal/compiler/archive"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/spirvtext"
)

// GeneratedVersion is the newest format of gantry gen's data that [Generated]
// reads. It reads all earlier ones too.
const GeneratedVersion = archive.Version

// Generated returns the images in the data file that gantry gen writes, and an
// image of the same kernels for the host. Only generated code calls it. If the
// data is damaged or too new, every image's Err says so.
func Generated(data string, host ...GoKernel) []Image {
	onHost := Go(host...)
	_, source, _, _ := runtime.Caller(1)
	images, err := readGenerated(data, source, onHost)
	if err != nil {
		onHost.Err = errs.Errorf("the kernels that gantry gen wrote: %w", err)
		return []Image{onHost}
	}
	if len(images) == 1 && images[0].Format == FormatIR {
		onHost.Data, onHost.Source = images[0].Data, source
	}
	return append(images, onHost)
}

func readGenerated(data, source string, onHost Image) ([]Image, error) {
	switch version := archive.VersionOf(data); {
	case version < 1:
		return nil, archive.ErrDamaged
	case version < archive.Version:
		return readFinished(data)
	case version > GeneratedVersion:
		return nil, errs.Errorf("their format %d is newer than this Gantry's %d; upgrade Gantry, or run go generate", version, GeneratedVersion)
	}
	records, err := archive.Read(data)
	img := Image{Format: FormatIR, Data: []byte(data), Kernels: []Kernel{}, Funcs: onHost.Funcs, Source: source, Err: onHost.Err}
	for _, r := range records {
		if r.Kind == archive.Kernel {
			img.Kernels = append(img.Kernels, Kernel{Name: r.Name})
		}
	}
	return []Image{img}, err
}

// readFinished reads formats 1 and 2, which hold code for each kind of device:
//
//	gantry-gen VERSION
//	kernel "NAME" X Y Z                          starts a kernel
//	param "NAME" "KIND" SIZE "CLASS" READONLY    of the last kernel
//	site "FILE" LINE "REASON"                    of the last kernel
//	image "FORMAT" "ARCH" MAJOR MINOR NEEDS ABI BYTES
//	end
//
// An image's code follows its line. It holds the kernels listed since the last
// image or, if there are none, the same ones as that image. Version 2 adds
// SPIR-V, in the form of package spirvtext.
func readFinished(data string) (images []Image, err error) {
	if first, _, _ := strings.Cut(data, "\n"); strings.HasSuffix(first, "\r") {
		data = strings.ReplaceAll(data, "\r\n", "\n") // as git does on Windows
	}
	_, data, _ = strings.Cut(data, "\n")
	var kernels []Kernel
	for err == nil {
		var line words
		line.rest, data, _ = strings.Cut(strings.TrimLeft(data, " \t\r\n"), "\n")
		switch word, last := line.word(), len(kernels)-1; {
		case word == "end":
			return images, nil
		case word == "kernel":
			kernels = append(kernels, Kernel{Name: line.quoted(), Group: [3]int{line.number(), line.number(), line.number()}, Params: []Param{}})
		case word == "param" && last >= 0:
			kernels[last].Params = append(kernels[last].Params,
				Param{Name: line.quoted(), Kind: ParamKind(line.quoted()), Size: line.number(), Class: Class(line.quoted()), ReadOnly: line.truth()})
		case word == "site" && last >= 0:
			kernels[last].Sites = append(kernels[last].Sites, Site{File: line.quoted(), Line: line.number(), Reason: line.quoted()})
		case word == "image":
			img := Image{
				Format: Format(line.quoted()), Arch: line.quoted(), Version: Version{Major: line.number(), Minor: line.number()},
				Needs: Features(line.number()), ABI: line.number(), Kernels: kernels,
			}
			if last < 0 && len(images) > 0 {
				img.Kernels = images[len(images)-1].Kernels
			}
			size := line.number()
			if size > len(data) {
				return nil, archive.ErrDamaged
			}
			if img.Data, data = []byte(data[:size]), data[size:]; img.Format == FormatSPIRV {
				img.Data, err = spirvtext.Decode(img.Data)
			}
			images, kernels = append(images, img), nil
		default:
			line.wrong = true
		}
		if line.wrong || line.word() != "" {
			break
		}
	}
	return nil, archive.ErrDamaged
}

// The words of a line are read in turn. One of the wrong kind reads as zero.
type words struct {
	rest  string
	wrong bool
}

func (w *words) word() (word string) {
	word, w.rest, _ = strings.Cut(strings.TrimSpace(w.rest), " ")
	return word
}

func (w *words) number() int {
	n, err := strconv.Atoi(w.word())
	w.wrong = w.wrong || err != nil || n < 0
	return max(n, 0)
}

func (w *words) truth() bool {
	truth, err := strconv.ParseBool(w.word())
	w.wrong = w.wrong || err != nil
	return truth
}

func (w *words) quoted() string {
	rest := strings.TrimSpace(w.rest)
	quoted, _ := strconv.QuotedPrefix(rest) // Unquote refuses what it gives for an error
	text, err := strconv.Unquote(quoted)
	w.rest, w.wrong = rest[len(quoted):], w.wrong || err != nil
	return text
}
