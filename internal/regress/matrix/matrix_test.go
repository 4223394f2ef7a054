package matrix

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/rehearse-dev/rehearse/internal/input/module"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/usage"
)

type tags []string

func (t tags) Releases(context.Context) (all []module.Revision, _ error) {
	for _, tag := range t {
		all = append(all, module.Revision{Module: result.Module{Version: tag, Release: true}})
	}
	return all, nil
}

func (t tags) Resolve(_ context.Context, ref string) (module.Revision, error) {
	switch {
	case ref == "HEAD":
		return module.Revision{Module: result.Module{Version: t[len(t)-1] + "-2-gabc", Commit: "abc"}}, nil
	case ref == module.Latest:
		ref = t[len(t)-1]
	case !slices.Contains(t, ref):
		return module.Revision{}, usage.Errorf("no ref %q", ref)
	}
	return module.Revision{Module: result.Module{Version: ref, Release: true}}, nil
}

func TestVersions(t *testing.T) {
	m := tags{"v1.8.0", "v1.9.0", "v1.9.1", "v1.10.0"}
	for list, want := range map[string]string{
		">=1.9.0 <=1.10.0":      "v1.9.0 v1.9.1 v1.10.0",
		">= v1.9.0, < 1.10":     "v1.9.0 v1.9.1",
		"1.9.x":                 "v1.9.0 v1.9.1",
		"<1.9.0,>1.9.1":         "v1.8.0 v1.10.0",
		"HEAD,last:2,latest":    "v1.9.1 v1.10.0 abc",
		"v1.10.0 v1.8.0":        "v1.8.0 v1.10.0",
		"last:9":                "v1.8.0 v1.9.0 v1.9.1 v1.10.0",
		"all":                   "v1.8.0 v1.9.0 v1.9.1 v1.10.0",
		">=1.9.0, !=1.9.1, <2.": "is not a range",
		">=2":                   "is empty; the releases go from v1.8.0 to v1.10.0",
		"last:0":                "1 or more",
		"v9":                    `no ref "v9"`,
		" , ":                   "names nothing",
	} {
		got, err := Versions(t.Context(), m, list)
		if err == nil && strings.Join(got, " ") != want || err != nil && (!usage.Is(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, %v; want %s", list, got, err, want)
		}
	}
}

func TestShardsHoldEachCellOnce(t *testing.T) {
	cells := Axes{Scenarios: []string{"a", "b", "a"}, Versions: []string{"1", "2", "3", "4"}, Engines: []string{"tofu", "terraform"}}.Cells()
	seen := map[Cell]int{}
	for _, text := range []string{"1/3", "2/3", "3/3"} {
		shard, err := ParseShard(text)
		if n := len(PartOf(cells, shard)); err != nil || n < 5 || n > 6 {
			t.Fatalf("%s has %d cells, %v", text, n, err)
		}
		for _, c := range PartOf(cells, shard) {
			seen[c]++
		}
	}
	if len(cells) != 16 || len(seen) != 16 {
		t.Errorf("%d of %d cells, want 16", len(seen), len(cells))
	}
	for _, text := range []string{"0/3", "4/3", "1", "a/b", "1/0"} {
		if _, err := ParseShard(text); !usage.Is(err) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func byName(_ context.Context, c Cell) (*result.Result, bool, error) {
	if c.Scenario == "error" {
		return nil, false, errors.New("refused \x1b[2J")
	}
	return &result.Result{Verdict: result.Verdict(c.Scenario)}, c.Scenario == "fail", nil
}

func TestVerdict(t *testing.T) {
	for scenarios, want := range map[string]result.Verdict{
		"pass": result.Pass, "pass inconclusive": result.Inconclusive, "error pass": result.Inconclusive, "inconclusive fail error": result.Fail,
	} {
		var progress strings.Builder
		cells := Axes{Scenarios: strings.Fields(scenarios)}.Cells()
		s := Matrix{Run: byName, Progress: &progress}.RunAll(t.Context(), cells)
		if s.Verdict != want || s.Reused != s.Fail || strings.Count(progress.String(), "\n") != len(cells) || strings.Contains(progress.String(), "\x1b") {
			t.Errorf("%s: got %s, %s, %q", scenarios, s.Verdict, s, progress.String())
		}
	}
}

func TestATerminalShowsABarWithTheTimeLeft(t *testing.T) {
	var progress strings.Builder
	Matrix{Run: byName, Progress: &progress, Terminal: true}.RunAll(t.Context(), []Cell{{Scenario: "pass"}, {Scenario: "pass"}})
	if got := progress.String(); !strings.Contains(got, "█░") || !strings.Contains(got, "1/2 · about ") || !strings.HasSuffix(got, "\r\x1b[K") {
		t.Errorf("got %q", got)
	}
}

func TestAnInterruptionStartsNoMore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var started atomic.Int32
	var together sync.WaitGroup
	together.Add(3)
	s := Matrix{Parallel: 3, Progress: io.Discard, Run: func(ctx context.Context, c Cell) (*result.Result, bool, error) {
		started.Add(1)
		together.Done()
		together.Wait()
		cancel()
		return byName(ctx, c)
	}}.RunAll(ctx, slices.Repeat([]Cell{{Scenario: "pass"}}, 8))
	if started.Load() != 3 || s.Pass != 3 || !s.Interrupted || s.Verdict != result.Inconclusive {
		t.Errorf("%d started: %s", started.Load(), s)
	}
}

func TestRoom(t *testing.T) {
	root := fstest.MapFS{}
	for _, step := range []struct {
		file, text string
		want       int
	}{
		{"proc/self/cgroup", "0::/jobs/ours\n", 0},
		{"proc/meminfo", "MemTotal: 99999999 kB\nMemAvailable:   13200000 kB\n", 8},
		{"sys/fs/cgroup/jobs/ours/memory.max", "max\n", 8},
		{"sys/fs/cgroup/jobs/memory.max", "4294967296\n", 2},
		{"sys/fs/cgroup/jobs/memory.stat", "anon 4000000000\nfile 1\n", 1},
	} {
		root[step.file] = &fstest.MapFile{Data: []byte(step.text)}
		if got := RunsThatFit(root); got != step.want {
			t.Errorf("with %s: got %d, want %d", step.file, got, step.want)
		}
	}
}
