package collective

import (
	"fmt"
	"os"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/privilege"
)

// An Option changes how a rank joins a job. One list can serve all the steps: [Launched]
// and [NewID] use only [WithEnv] of it, and [JoinDevices] has its devices already.
type Option func(*config)

type config struct {
	lookup   func(string) (string, bool)
	selector string
	device   *gantry.Device
	borrows  bool
	borrowed uintptr
}

// WithSelector narrows the choice of device, as for Runtime.Device. With an index,
// as in "cuda:1", it leaves no choice. The default is "best", which obeys GANTRY_DEVICE.
func WithSelector(selector string) Option { return func(c *config) { c.selector = selector } }

// WithDevice gives the rank a device that is open already, in place of any choice.
func WithDevice(d *gantry.Device) Option { return func(c *config) { c.device = d } }

// WithEnv replaces os.LookupEnv as the source of this package's settings, and of
// the launcher's variables. The engines still read the real environment.
func WithEnv(lookup func(string) (string, bool)) Option {
	return func(c *config) { c.lookup = lookup }
}

// BorrowMPI has [Join] use the ranks of an MPI_Comm, in a program that has itself
// started MPI with MPI_THREAD_MULTIPLE.
//
// The handle stays the caller's, who may free it once Join has succeeded: the
// communicator works on a duplicate. It never finalizes MPI, and the caller must
// close it before doing so.
func BorrowMPI(comm uintptr) Option { return func(c *config) { c.borrows, c.borrowed = true, comm } }

func configure(opts []Option) *config {
	c := new(config)
	for _, opt := range opts {
		if opt != nil {
			opt(c)
		}
	}
	if c.lookup == nil {
		c.lookup = os.LookupEnv
	}
	return c
}

// setting reads a variable. The caller of a set-uid program must not choose code.
func (c *config) setting(name string) string {
	if privilege.Raised() {
		return ""
	}
	value, _ := c.lookup(name)
	return value
}

const engineSetting = "GANTRY_COLLECTIVE"

// wantedEngine returns MPI, NCCL for that or RCCL, or "" for the best.
func (c *config) wantedEngine() (Engine, error) {
	switch e := Engine(c.setting(engineSetting)); e {
	case "", MPI, NCCL:
		return e, nil
	case RCCL:
		return NCCL, nil
	default:
		return "", fmt.Errorf("%s is %q; give nccl, rccl or mpi, or leave it unset", engineSetting, e)
	}
}
