package collective

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gantry-go/gantry"
)

// A Place is where a rank stands in a job.
type Place struct {
	Rank  int // from 0 to Size-1
	Size  int // the number of ranks
	Local int // its number among the ranks on its machine, which picks its GPU

	_ struct{}
}

func (p Place) check() error {
	if p.Size < 1 || p.Size > mostElements || p.Rank < 0 || p.Rank >= p.Size || p.Local < 0 {
		return fmt.Errorf("there is no rank %d of %d with the local rank %d", p.Rank, p.Size, p.Local)
	}
	return nil
}

// A launcher is known by the variables that it gives each rank.
type launcher struct {
	rank, size, local string
	libraries         []string // the MPI libraries that it can start, best first
}

var (
	mpichLibraries = []string{"libmpi_abi.so.1", "libmpi.so.12", "libmpich.so.12", "libmpi_cray.so.12"}
	mpiLibraries   = append(slices.Clip(mpichLibraries), "libmpi.so.40")

	// An mpiexec inside a Slurm job inherits Slurm's variables, so Slurm's come late.
	launchers = []launcher{
		{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", []string{"libmpi.so.40", "libmpi_abi.so.1"}},
		{"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID PMI_LOCAL_RANK SLURM_LOCALID", mpichLibraries},
		{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", mpiLibraries},
		{"PMIX_RANK", "", "", mpiLibraries}, // only MPI can tell the rest
	}
)

// launcher returns what started the process, or nil. A batch script has some of
// Slurm's variables, but only srun sets a step's size.
func (c *config) launcher() *launcher {
	for i, l := range launchers {
		if c.setting(l.rank) != "" && (l.size == "" || c.setting(l.size) != "") {
			return &launchers[i]
		}
	}
	return nil
}

// place reads the launcher's variables. Size is 0 if they do not give it.
func (l *launcher) place(c *config) (p Place, err error) {
	read := func(names string, otherwise int) int {
		for name := range strings.FieldsSeq(names) {
			if text := c.setting(name); text != "" {
				n, bad := strconv.Atoi(text)
				if bad != nil {
					err = fmt.Errorf("%s is %q, which is no number", name, text)
				}
				return n
			}
		}
		return otherwise
	}
	p.Rank, p.Size = read(l.rank, 0), read(l.size, 0)
	if p.Local = read(l.local, p.Rank); l.size == "" {
		return p, err
	}
	return p, cmp.Or(err, p.check())
}

// Launched returns the place that mpiexec or srun gave this process, for
// [JoinID]. With no launcher it is rank 0 of 1. It loads no library.
func Launched(opts ...Option) (Place, error) {
	c := configure(opts)
	l := c.launcher()
	if l == nil {
		return Place{Size: 1}, nil
	}
	p, err := l.place(c)
	if err == nil && p.Size == 0 {
		err = fmt.Errorf("it sets %s, but no variable for the number of ranks", l.rank)
	}
	if err != nil {
		return Place{}, fmt.Errorf("collective: the launcher: %w", err)
	}
	return p, nil
}

// open opens a rank's device. The ranks of a machine take turns at the discrete
// GPUs that are like the best one. Any other device they share.
func (c *config) open(rt *gantry.Runtime, local int) (*gantry.Device, error) {
	selector := cmp.Or(strings.TrimSpace(c.selector), "best")
	if strings.EqualFold(selector, "best") {
		selector = cmp.Or(strings.TrimSpace(c.setting("GANTRY_DEVICE")), selector)
	}
	driver, kind, _ := strings.Cut(strings.ToLower(selector), ":")
	if local == 0 || driver == "host" || kind != "" && kind != string(gantry.GPU) {
		return rt.Device(selector)
	}
	// Opening the best one to look at it would give every rank a context there.
	gpus, err := rt.Devices()
	if err != nil {
		return nil, err
	}
	gpus = slices.DeleteFunc(gpus, func(d gantry.DeviceInfo) bool {
		return d.Kind != gantry.GPU || d.Integrated || d.Obsolete || driver != "best" && d.Driver != driver
	})
	if len(gpus) == 0 {
		return rt.Device(selector)
	}
	best := gpus[0]
	gpus = slices.DeleteFunc(gpus, func(d gantry.DeviceInfo) bool { return d.Driver != best.Driver || d.Vendor != best.Vendor })
	return rt.Device(gpus[local%len(gpus)].Selector)
}
