package cache

import (
	"cmp"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gantry-go/gantry/internal/bytesize"
	"github.com/gantry-go/gantry/internal/errs"
)

const (
	dirSetting   = "GANTRY_CACHE"
	sizeSetting  = "GANTRY_CACHE_SIZE"
	defaultLimit = 256 << 20
)

// Open returns the cache that the settings describe, without touching the disk.
// The result is always usable: it is nil if the cache is turned off, if the
// settings name no folder for it, or if they are wrong, which the error says.
func Open(lookup func(name string) (string, bool)) (*Cache, error) {
	get := func(name string) string {
		value, _ := lookup(name)
		return strings.TrimSpace(value)
	}
	dir := cmp.Or(get(dirSetting), defaultDir(runtime.GOOS, get))
	if dir == "" || strings.EqualFold(dir, "off") {
		return nil, nil
	}
	// Code is never loaded from wherever the program happens to be run.
	if !filepath.IsAbs(dir) {
		return nil, errs.Errorf("%s=%s: want an absolute path, or off", dirSetting, dir)
	}
	limit := int64(defaultLimit)
	if text := get(sizeSetting); text != "" {
		var ok bool
		if limit, ok = bytesize.Parse(text); !ok {
			return nil, errs.Errorf("%s=%s: want a size such as 500M or 2G", sizeSetting, text)
		}
	}
	if limit == 0 {
		return nil, nil
	}
	return &Cache{dir: dir, limit: limit, variables: vendorVariables()}, nil
}

// defaultDir follows os.UserCacheDir, which can read only the real environment.
func defaultDir(goos string, get func(string) string) string {
	var dir string
	switch {
	case goos == "windows":
		dir = get("LocalAppData")
	case goos != "darwin" && filepath.IsAbs(get("XDG_CACHE_HOME")):
		dir = get("XDG_CACHE_HOME")
	case get("HOME") == "":
	case goos == "darwin":
		dir = filepath.Join(get("HOME"), "Library", "Caches")
	default:
		dir = filepath.Join(get("HOME"), ".cache")
	}
	if !filepath.IsAbs(dir) {
		return ""
	}
	return filepath.Join(dir, "gantry")
}
