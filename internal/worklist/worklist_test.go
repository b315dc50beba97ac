package worklist_test

import (
	"slices"
	"testing"

	"github.com/gantry-go/gantry/internal/worklist"
)

func TestFunctionsRunInOrderAndWaitCoversThoseAddedMeanwhile(t *testing.T) {
	var list worklist.List
	list.Wait() // there is nothing to wait for

	for range 2 { // the second round needs a new goroutine
		var ran []int
		release := make(chan struct{})
		list.Add(func() { <-release })
		for i := range 3 {
			list.Add(func() {
				ran = append(ran, i)
				list.Add(func() { ran = append(ran, 10+i) })
			})
		}
		close(release)
		list.Wait()
		if want := []int{0, 1, 2, 10, 11, 12}; !slices.Equal(ran, want) {
			t.Errorf("ran %v, want %v", ran, want)
		}
	}
}
