package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/devimage"
)

func inspectCommand(opts []gantry.Option) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "List a file's images and kernels, and the devices that can run them",
		Long: `List the images in a file with their targets and kernels, and which of the local
devices can run each. Nothing in the file is loaded or run.

FILE holds PTX, a cubin, a fatbin, SPIR-V, an AMD code object, LLVM offload
binaries or a clang offload bundle, or is an ELF object, library or program that
contains them.`,
		Example: "  gantry inspect kernels.fatbin\n  gantry inspect --json libsolver.so",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("inspect takes one file, not %d; see '%s --help'", len(args), cmd.CommandPath())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			images, err := parseFile(args[0])
			if err != nil {
				return err
			}
			found, err := look(cmd, opts)
			if err != nil {
				return err
			}
			return writeReport(cmd.OutOrStdout(), newFileReport(args[0], images, found.Devices), asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// maxPiped is below the limit on a file, because only reading a pipe tells its
// size, and the refusal of an endless one should be quick.
const maxPiped = 512 << 20

// readFile reads nothing that Parse would refuse for its size.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil: // opening it gives the better message
	case info.Size() >= 2<<30:
		return nil, fmt.Errorf("%s has %s; the limit is 2 GiB", path, byteSize(info.Size()))
	case info.Mode()&os.ModeDevice != 0:
		return nil, fmt.Errorf("%s is a device, not a file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info != nil && info.Mode().IsRegular() && info.Size() > 0 {
		data := make([]byte, info.Size())
		n, err := io.ReadFull(f, data)
		if errors.Is(err, io.ErrUnexpectedEOF) { // Parse says whether anything is missing
			err = nil
		}
		return data[:n], err
	}
	return readPipe(f, path, maxPiped)
}

// readPipe joins its pieces only at the end, so that a refusal takes no more memory than the limit.
func readPipe(pipe io.Reader, path string, limit int64) ([]byte, error) {
	var pieces [][]byte
	for total := int64(0); ; {
		piece := make([]byte, 1<<20)
		n, err := io.ReadFull(pipe, piece)
		pieces = append(pieces, piece[:n])
		switch total += int64(n); {
		case total > limit:
			return nil, fmt.Errorf("%s gives more than %s, the limit for a pipe; save it as a file, which may have up to 2 GiB", path, byteSize(limit))
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return slices.Concat(pieces...), nil
		case err != nil:
			return nil, err
		}
	}
}

func parseFile(path string) ([]devimage.Image, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, err
	}
	images, err := devimage.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return images, nil
}
