package opencl

import (
	"slices"
	"strconv"

	"github.com/gantry-go/gantry/devimage"
	"github.com/gantry-go/gantry/driver"
	"github.com/gantry-go/gantry/internal/errs"
	"github.com/gantry-go/gantry/internal/slim"
)

// merit is compared word by word, and more is better.
func (a *adapter) merit() []int {
	bit := func(b bool) int {
		if b {
			return 1
		}
		return 0
	}
	return []int{
		bit(a.name != oclgrind),
		slim.Index([]driver.DeviceKind{driver.CPU, driver.Accelerator, driver.GPU}, a.info.Kind),
		bit(a.discrete),
		bit(a.info.Features.Has(devimage.Float64)),
		len(a.info.Features.Names()) + len(a.info.Formats),
	}
}

// rank puts the best first, and keeps the order of discovery among equals. Its
// error is about a variable that it had to ignore.
func rank(adapters []*adapter, set *settings) error {
	if set.get("OCL_ICD_PLATFORM_SORT") != "none" {
		slices.SortStableFunc(adapters, func(a, b *adapter) int { return slices.Compare(b.merit(), a.merit()) })
	}
	choice := set.get("OCL_ICD_DEFAULT_PLATFORM")
	if choice == "" {
		return nil
	}
	var platforms []*platform
	for _, a := range adapters {
		if !slices.Contains(platforms, a.platform) {
			platforms = append(platforms, a.platform)
		}
	}
	n, err := strconv.Atoi(choice)
	if err != nil || n < 0 || n >= len(platforms) {
		return errs.Errorf("OCL_ICD_DEFAULT_PLATFORM is %q, but should count from 0 among %d platforms", choice, len(platforms))
	}
	chosen := func(a *adapter) bool { return a.platform == platforms[n] }
	first := slim.DeleteFunc(slim.Clone(adapters), func(a *adapter) bool { return !chosen(a) })
	copy(adapters, append(first, slim.DeleteFunc(slim.Clone(adapters), chosen)...))
	return nil
}
