package handle

import "testing"

func TestHandlesSurviveGrowthAndGoStaleWhenRemoved(t *testing.T) {
	var table Table[uint64, *int]
	if table.Get(0) != nil || table.Remove(7) != nil {
		t.Fatal("an empty table found something")
	}
	handles := make([]uint64, 100)
	for i := range handles {
		handles[i] = table.Add(new(i))
	}
	for i, h := range handles {
		if v := table.Remove(h); h == 0 || v == nil || *v != i {
			t.Fatalf("handle %#x gave %v, want %d", h, v, i)
		}
		reused := table.Add(new(-1))
		if reused == h || table.Get(h) != nil || table.Remove(h) != nil {
			t.Fatalf("handle %#x still works after its removal", h)
		}
	}
}
