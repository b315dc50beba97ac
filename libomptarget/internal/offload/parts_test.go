//go:build linux && amd64

package offload

import (
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/gantry-go/gantry"
	"github.com/gantry-go/gantry/internal/testing/expect"
)

func TestOrderedAgreesWithASortedMap(t *testing.T) {
	var o ordered[address]
	model, random := map[address]bool{}, rand.New(rand.NewPCG(1, 2))
	for step := range 40000 {
		key := address(1 + random.IntN(2000))
		if growing := step/10000%2 == 0; growing && random.IntN(8) > 0 {
			o.insert(key, key)
			model[key] = true
		} else {
			o.remove(key)
			delete(model, key)
		}
		if step%100 != 0 {
			continue
		}
		key = address(random.IntN(2002))
		keys := slices.Concat([]address{0}, slices.Sorted(maps.Keys(model)), []address{0})
		i, _ := slices.BinarySearch(keys[:len(keys)-1], key+1)
		if before, after := o.around(key); before != keys[i-1] || after != keys[i] {
			t.Fatalf("step %d: around %d are %d and %d, not %d and %d", step, key, before, after, keys[i-1], keys[i])
		}
		if got := slices.Collect(o.from(key + 1)); !slices.Equal(got, keys[i:len(keys)-1]) {
			t.Fatalf("step %d: after %d come %v", step, key, got)
		}
	}
}

func TestEachForwardedExportHasAHandler(t *testing.T) {
	text := expect.Value(os.ReadFile("../front/exports.h"))(t)
	found := regexp.MustCompile(`(?m)^(?:FORWARD|GETTER|CONSTRUCT)\((\w+)`).FindAllSubmatch(text, -1)
	for _, match := range found {
		if handlerOf(string(match[1])) < 0 {
			t.Errorf("%s has none", match[1])
		}
	}
	if len(found) == 0 {
		t.Error("no export was found")
	}
}

func TestGeometryKeepsToClausesAndLimits(t *testing.T) {
	dev := gantry.DeviceInfo{SubGroupSize: 32, MaxGroups: [3]int{1 << 20}}
	for _, c := range []struct {
		mode                   uint8
		trips                  uint64
		teams, threads         int32 // teams is -1 without the construct
		set                    settings
		wantTeams, wantThreads int
	}{
		{mode: modeGeneric, teams: -1, wantTeams: 1, wantThreads: 128},
		{mode: modeGeneric, trips: 7, threads: 64, wantTeams: 7, wantThreads: 96},
		{mode: modeSPMD, trips: 1024, wantTeams: 32, wantThreads: 32},
		{mode: modeSPMD, trips: 200000, wantTeams: 3125, wantThreads: 64},
		{mode: modeSPMD, trips: 1 << 63, wantTeams: 3200, wantThreads: 128},
		{mode: modeSPMD, trips: 1024, threads: 1024, wantTeams: 2, wantThreads: 512},
		{mode: modeSPMD, trips: 1, teams: 1 << 30, wantTeams: 1 << 20, wantThreads: 128},
		{mode: modeSPMD, set: settings{teams: 5, teamThreads: 3}, wantTeams: 5, wantThreads: 3},
		{mode: modeNoLoop, trips: 1 << 20, wantTeams: 8192, wantThreads: 128},
		{mode: modeBare, teams: 3, threads: 5, wantTeams: 3, wantThreads: 5},
	} {
		k := kernel{kernelEnvironment: kernelEnvironment{mode: c.mode}, largestGroup: 512}
		args := kernelArguments{trips: c.trips, teams: [3]int32{c.teams}, threads: [3]int32{c.threads}}
		teams, threads := k.geometry(&args, c.teams != -1, &dev, &c.set)
		if teams != [3]int{c.wantTeams, 1, 1} || threads != [3]int{c.wantThreads, 1, 1} {
			t.Errorf("%+v: got %v teams of %v", c, teams, threads)
		}
	}
}
