package stack

import "testing"

func TestOnlyTheFilesOfGenAreSkippedAsLaunchers(t *testing.T) {
	for file, want := range map[string]bool{
		"p/gantry_gen.go": true, "p/gantry_gen_test.go": true, "p/gantry_gen_x_test.go": true,
		"p/gantry_generic.go": false, "p/my_gantry_gen.go": false,
	} {
		if got := isGenerated(file); got != want {
			t.Errorf("%s: got %v", file, got)
		}
	}
}
