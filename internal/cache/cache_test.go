package cache

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/gantry-go/gantry/internal/testing/expect"
	"github.com/gantry-go/gantry/internal/testing/testenv"
)

func open(t *testing.T, dir, size string) *Cache {
	t.Helper()
	c, err := Open(testenv.Settings("GANTRY_CACHE="+dir, "GANTRY_CACHE_SIZE="+size))
	must(t, err)
	return c
}

var must = expect.OK

func TestEntryOutlivesItsCacheAndIsFoundByItsKeyAlone(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "yet")
	must(t, open(t, dir, "").Put(NewKey("ab", "c"), []byte("old")))
	must(t, open(t, dir, "").Put(NewKey("ab", "c"), []byte("new")))
	c := open(t, dir, "")
	if got, ok := c.Get(NewKey("ab", "c")); !ok || string(got) != "new" {
		t.Errorf("got %q, %v; want the latest entry", got, ok)
	}
	for _, parts := range [][]string{{"a", "bc"}, {"abc"}, {"ab", "c", ""}} {
		if _, ok := c.Get(NewKey(parts...)); ok {
			t.Errorf("%q finds the entry of other parts", parts)
		}
	}
}

func TestDamagedEntryIsAMissAndCanBeReplaced(t *testing.T) {
	c, key, other := open(t, t.TempDir(), ""), NewKey("k"), NewKey("o")
	must(t, c.Put(other, []byte("code")))
	misplaced, err := os.ReadFile(c.path(other))
	must(t, err)
	good := append(header(key, []byte("code")), "code"...)
	damaged := [][]byte{misplaced, append(bytes.Clone(good), 0)}
	for i := range good {
		flipped := bytes.Clone(good)
		flipped[i] ^= 1
		damaged = append(damaged, flipped, good[:i])
	}
	for _, file := range damaged {
		must(t, os.WriteFile(c.path(key), file, 0o600))
		if got, ok := c.Get(key); ok {
			t.Fatalf("the file %q gave %q", file, got)
		}
	}
	must(t, c.Put(key, []byte("code")))
	if _, ok := c.Get(key); !ok {
		t.Error("the entry is not replaced")
	}
}

func TestLimitDropsTheEntriesUsedLongestAgoAndNoOtherFiles(t *testing.T) {
	dir := t.TempDir()
	c, data := open(t, dir, "12K"), make([]byte, 3000)
	released := strings.Repeat("f", 64) + entrySuffix // an entry of the first release
	age := func(path string, hours time.Duration) {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-hours*time.Hour)))
	}
	for name, hours := range map[string]time.Duration{"notes.gantry": 99, released: 99, "dead" + tempSuffix: 99, "live" + tempSuffix: 0} {
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		age(filepath.Join(dir, name), hours)
	}
	for i, name := range []string{"a", "b", "c"} {
		must(t, c.Put(NewKey(name), data))
		age(c.path(NewKey(name)), time.Duration(9-i))
	}
	c.Get(NewKey("a"))
	must(t, c.Put(NewKey("d"), data))
	if err := c.Put(NewKey("e"), make([]byte, 13<<10)); err == nil || !strings.Contains(err.Error(), sizeSetting) {
		t.Errorf("an entry over the limit: got %v", err)
	}
	for name, want := range map[string]bool{"a": true, "b": false, "c": true, "d": true, "e": false} {
		if _, ok := c.Get(NewKey(name)); ok != want {
			t.Errorf("entry %s is present: %v, want %v", name, ok, want)
		}
	}
	for name, want := range map[string]bool{"notes.gantry": true, released: false, "dead" + tempSuffix: false, "live" + tempSuffix: true} {
		if _, err := os.Stat(filepath.Join(dir, name)); (err == nil) != want {
			t.Errorf("file %s is present: %v, want %v", name, err == nil, want)
		}
	}
}

func TestUnwritableCacheIsHarmless(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file") // stops the superuser too
	must(t, os.WriteFile(file, nil, 0o600))
	c := open(t, file, "")
	if err := c.Put(NewKey("k"), nil); err == nil {
		t.Error("Put reports nothing")
	}
	if _, ok := c.Get(NewKey("k")); ok {
		t.Error("Get finds what was never stored")
	}

	c = open(t, t.TempDir(), "")
	must(t, c.Put(NewKey("k"), nil))
	must(t, os.Chmod(c.dir, 0o500))
	defer os.Chmod(c.dir, 0o700) //nolint:errcheck // the removal of the folder reports it
	if _, ok := c.Get(NewKey("k")); !ok {
		t.Error("a read-only cache does not serve")
	}
}

// With no limit in reach, an entry that has been put is never missing, as it
// would be if a reader could see half a file.
func TestProcessesNeverSeeHalfAnEntry(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows refuses to replace a file that is being read")
	}
	if dir := os.Getenv("CACHE_TEST_DIR"); dir != "" {
		c := open(t, dir, "")
		for i := range 100 {
			must(t, c.Put(NewKey("k"), bytes.Repeat([]byte{byte(os.Getpid() + i)}, 100_000)))
			if got, _ := c.Get(NewKey("k")); len(got) != 100_000 || bytes.Count(got, got[:1]) != len(got) {
				t.Fatalf("got %d bytes, or a mixture", len(got))
			}
		}
		return
	}
	dir, results := t.TempDir(), make(chan string)
	for range 4 {
		go func() {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "CACHE_TEST_DIR="+dir)
			out, _ := cmd.CombinedOutput()
			results <- string(out)
		}()
	}
	for range 4 {
		if out := <-results; !strings.HasPrefix(out, "PASS") {
			t.Error(out)
		}
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Errorf("%d files are left, want 1", len(files))
	}
}

func TestSettingsTurnTheCacheOffOrAreRefused(t *testing.T) {
	dir := "GANTRY_CACHE=" + t.TempDir()
	for _, c := range []struct {
		settings []string
		err      string
	}{
		{nil, ""},
		{[]string{"GANTRY_CACHE=OFF", "HOME=" + t.TempDir()}, ""},
		{[]string{dir, "GANTRY_CACHE_SIZE=0"}, ""},
		{[]string{"GANTRY_CACHE=here"}, "absolute path"},
		{[]string{dir, "GANTRY_CACHE_SIZE=lots"}, "such as 500M"},
		{[]string{dir, "GANTRY_CACHE_SIZE=-1"}, "such as 500M"},
		{[]string{dir, "GANTRY_CACHE_SIZE=1.5G"}, "such as 500M"},
		{[]string{dir, "GANTRY_CACHE_SIZE=99999999999T"}, "such as 500M"},
	} {
		cache, err := Open(testenv.Settings(c.settings...))
		if cache != nil || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%q: got %v, %v; want no cache and error %q", c.settings, cache, err, c.err)
		}
		must(t, cache.Put(NewKey("k"), nil))
		if _, ok := cache.Get(NewKey("k")); ok {
			t.Errorf("%q: a cache that is off has an entry", c.settings)
		}
	}
	for text, want := range map[string]int64{"": defaultLimit, "9000": 9000, "5m": 5 << 20, "2 GiB": 2 << 30, "1TB": 1 << 40} {
		if got := open(t, t.TempDir(), text).limit; got != want {
			t.Errorf("size %q: got %d, want %d", text, got, want)
		}
	}
}

func TestDefaultFolderIsUnderTheUsersCache(t *testing.T) {
	home := t.TempDir()
	for _, c := range []struct{ goos, xdg, want string }{
		{"linux", "", ".cache/gantry"},
		{"linux", "relative", ".cache/gantry"},
		{"linux", filepath.Join(home, "xdg"), "xdg/gantry"},
		{"darwin", filepath.Join(home, "xdg"), "Library/Caches/gantry"},
		{"windows", "", "local/gantry"},
	} {
		env := map[string]string{"HOME": home, "XDG_CACHE_HOME": c.xdg, "LocalAppData": filepath.Join(home, "local")}
		if got, want := defaultDir(c.goos, func(name string) string { return env[name] }), filepath.Join(home, c.want); got != want {
			t.Errorf("%s: got %s, want %s", c.goos, got, want)
		}
	}
}
