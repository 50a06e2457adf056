package scale

import (
	"slices"
	"testing"
)

func TestRisingTellsALeakFromWarmingUpAndNoise(t *testing.T) {
	var steady, leaking []checkpoint
	for i := range checkpoints {
		c := checkpoint{ResidentMiB: float64(30 + 3*min(i, 4)), HeapGoalMiB: float64(8 + i%2), Goroutines: 23, Descriptors: 27}
		if i == checkpoints-1 {
			c.Goroutines = 90
		}
		steady = append(steady, c)
		c.ResidentMiB, c.Descriptors = c.ResidentMiB+float64(i), c.Descriptors+i/2
		leaking = append(leaking, c)
	}
	if got := rising(steady); len(got) > 0 {
		t.Errorf("steady: %v", got)
	}
	if got := rising(leaking); !slices.Equal(got, []string{"resident memory", "descriptors"}) {
		t.Errorf("leaking: %v", got)
	}
}

func TestRisingJudgesTemplatesAndHelpers(t *testing.T) {
	for want, leak := range map[string]func(*checkpoint, int){
		"templates":            func(c *checkpoint, n int) { c.Templates.Count += n },
		"template memory":      func(c *checkpoint, n int) { c.Templates.ResidentMiB += float64(n) },
		"template descriptors": func(c *checkpoint, n int) { c.Templates.Descriptors += n },
		"helpers":              func(c *checkpoint, n int) { c.Helpers.Count += n },
		"helper memory":        func(c *checkpoint, n int) { c.Helpers.ResidentMiB += float64(n) },
		"helper descriptors":   func(c *checkpoint, n int) { c.Helpers.Descriptors += n },
	} {
		var all []checkpoint
		for i := range checkpoints {
			c := checkpoint{Templates: group{1, 20, 4}, Helpers: group{1 + i%2, 25, 6}}
			leak(&c, i)
			all = append(all, c)
		}
		if got := rising(all); !slices.Equal(got, []string{want}) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
