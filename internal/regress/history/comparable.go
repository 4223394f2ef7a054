package history

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/upstream/catalogue"
)

// RealModule names every module but the sample, wherever it was read from.
const RealModule = "kube-hetzner"

// Key is what runs must share for their versions to be compared.
type Key struct {
	// Module is "sample" or RealModule.
	Module      string `json:"module"`
	Scenario    string `json:"scenario"`
	Backend     string `json:"backend"`
	Engine      string `json:"engine"`
	Parallelism int    `json:"parallelism"`
	From        string `json:"from,omitempty"`
	// Pins is NAME=VERSION for each pin, sorted and joined by spaces.
	Pins         string `json:"pins,omitempty"`
	InputsDigest string `json:"inputs_digest"`
}

// KeyOf returns the key of a run.
func KeyOf(r *result.Result) Key {
	k := Key{
		Module: RealModule, Scenario: r.Scenario, Backend: r.Backend, Engine: r.Engine,
		Parallelism: r.Parallelism, InputsDigest: r.InputsDigest,
	}
	if r.Module.Source == result.SourceSample {
		k.Module = result.SourceSample
	}
	if r.From != nil {
		k.From = r.From.Version
	}
	var pins []string
	for name, version := range r.Pins {
		pins = append(pins, name+"="+strings.TrimPrefix(version, "v"))
	}
	slices.Sort(pins)
	k.Pins = strings.Join(pins, " ")
	return k
}

// unpinned is the key without the pins, which belong to the world and not to the inputs.
func (k Key) unpinned() Key {
	k.Pins = ""
	return k
}

func (k Key) compare(o Key) int {
	return cmp.Or(
		cmp.Compare(k.Module, o.Module), cmp.Compare(k.Scenario, o.Scenario), cmp.Compare(k.Backend, o.Backend),
		cmp.Compare(min(len(k.From), 1), min(len(o.From), 1)), // a fresh run comes before its upgrades
		CompareVersions(k.From, o.From), cmp.Compare(k.Engine, o.Engine), cmp.Compare(k.Parallelism, o.Parallelism),
		cmp.Compare(k.Pins, o.Pins), cmp.Compare(k.InputsDigest, o.InputsDigest),
	)
}

func conclusive(r *result.Result) bool {
	return r.Verdict != result.Inconclusive && !r.Interrupted
}

// isCommitVerdict reports whether a run passed or failed on an unchanged commit.
func isCommitVerdict(r *result.Result) bool { return conclusive(r) && !r.Module.Dirty }

func revisionOf(r *result.Result) string {
	return cmp.Or(r.Module.Commit, r.Module.Version) + " " + r.Module.TreeDigest
}

func sameOutcome(a, b *result.Result) bool {
	return a.Verdict == b.Verdict && a.Signature() == b.Signature()
}

// Causes returns the root cause of a failed run, and then the independent ones.
func Causes(r *result.Result) []result.Cause {
	switch {
	case r.Verdict != result.Fail:
		return nil
	case r.Cause == nil:
		return []result.Cause{{ID: result.Unknown, Summary: "no cause was recorded"}}
	}
	return r.Causes()
}

// Shows reports whether a run failed with that signature, as its root cause or beside it.
func Shows(r *result.Result, signature string) bool {
	return r.Verdict == result.Fail && (r.Signature() == signature ||
		slices.ContainsFunc(r.Also, func(c result.Cause) bool { return c.Signature == signature }))
}

// Change is an upstream that two runs used at different versions.
type Change struct {
	Name string `json:"name"`
	From string `json:"from"`
	To   string `json:"to"`
}

// Changes lists by name the upstreams that differ from a to b. One that only a
// single run used is no change: the other may have ended before it got there.
func Changes(a, b *result.Result) []Change {
	changes := []Change{}
	for _, name := range slices.Sorted(maps.Keys(a.Versions)) {
		if to, ok := b.Versions[name]; ok && to != a.Versions[name] {
			changes = append(changes, Change{Name: name, From: a.Versions[name], To: to})
		}
	}
	return changes
}

// sameConditions reports whether two runs had the same date, pins and upstreams, and are comparable.
func sameConditions(a, b *result.Result) bool {
	return a.AsOf == b.AsOf && maps.Equal(a.Pins, b.Pins) && len(Changes(a, b)) == 0 && areComparable(a, b)
}

// areComparable reports whether the secrets and the stand-ins of two runs let them be compared. The stand-ins need
// not be equal: an early failure never reaches most of them, and they vary with the module's version and the date.
func areComparable(a, b *result.Result) bool {
	if x, y := a.Secrets, b.Secrets; x != nil && y != nil && x.KeyID == y.KeyID && x.Digest != y.Digest {
		return false
	}
	return slices.Equal(a.StandIns, b.StandIns) || !standsInFor(a, b) && !standsInFor(b, a)
}

// standsInFor reports whether a had a stand-in chart or manifest where b had the real one, in a way that could
// explain a different outcome. A provider at a nearby version counts as a real one.
func standsInFor(a, b *result.Result) bool {
	theirs := contentStandIns(b)
	for _, name := range contentStandIns(a) {
		if slices.Contains(theirs, name) {
			continue
		}
		upstream := cmp.Or(upstreamOfChart()[name], name)
		version, used := b.Versions[upstream]
		switch {
		case b.Verdict == result.Pass && revisionOf(a) == revisionOf(b):
			return true
		case b.Verdict == result.Fail && !used && !Mentions(b, name):
			// b ended before it needed the thing.
		case used && version == a.Versions[upstream], Mentions(a, name), Mentions(b, name):
			return true
		}
	}
	return false
}

// contentStandIns names the charts and manifests that were ours.
func contentStandIns(r *result.Result) []string {
	var names []string
	for _, text := range r.StandIns {
		if e := standin.Parse(text); e.Kind == standin.Chart || e.Kind == standin.Manifest {
			names = append(names, e.Name)
		}
	}
	return names
}

// upstreamOfChart gives the catalogue's name for each chart.
var upstreamOfChart = sync.OnceValue(func() map[string]string {
	names := map[string]string{}
	for _, u := range catalogue.Load().Upstreams {
		if u.Chart != nil {
			names[u.Chart.Name] = u.Name
		}
	}
	return names
})

// Mentions reports whether the summary of a failure's root cause names something.
func Mentions(r *result.Result, name string) bool {
	if r.Verdict != result.Fail || r.Cause == nil || name == "" {
		return false
	}
	// Terraform's errors name the module's own files, which are often called after a chart.
	return r.Cause.ID != result.TerraformError && strings.Contains(strings.ToLower(r.Cause.Summary), strings.ToLower(name))
}
