package marks

import "testing"

func TestOnlyOtherNumbersInAKernelsDirectiveAreAnotherGroup(t *testing.T) {
	for directive, want := range map[string]bool{
		"kernel group=16,4": false, "kernel math=fast group=0x10,4,1 checks=off": false, "kernel group=tile,4": false,
		"kernel group=max(2,16),4": false, "": false,
		"kernel group=32,4": true, "kernel group=16": true, "kernel group=tile,2": true, "kernel group=16,4,2": true, "kernel": true,
	} {
		if got := regroups(directive, [3]int{16, 4, 1}); got != want {
			t.Errorf("%q: %t", directive, got)
		}
	}
	if regroups("kernel", [3]int{}) || !regroups("kernel group=tile", [3]int{}) {
		t.Error("a kernel that had no group is misjudged")
	}
}
