//go:build linux && upstream

package measure_test

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rehearse-dev/rehearse/internal/regress/matrix"
	"github.com/rehearse-dev/rehearse/internal/result"
)

var (
	moduleFlag = flag.String("module", "sample", "the module to soak: sample or upstream")
	roundsFlag = flag.Int("rounds", 10, "how many rounds of ten runs; every second one is on a busy machine")
)

// releases holds, for each module, the last release with the CSI fault and the first without.
var releases = map[string][2]string{"sample": {"v0.3.3", "v0.4.0"}, "upstream": {"v2.15.4", "v2.16.0"}}

// causes holds each scenario's cause on those two. It is empty for a pass.
var causes = map[string][2]result.CauseID{
	"default":        {},
	"csi-disabled":   {result.TerraformError},
	"lb-switch":      {result.LBNameConflict, result.LBNameConflict},
	"uppercase-pool": {result.InstanceNotFound, result.InstanceNotFound},
	"zone-mismatch":  {result.InstanceNotFound, result.InstanceNotFound},
}

func TestSoak(t *testing.T) {
	versions, known := releases[*moduleFlag]
	NewWithT(t).Expect(known).To(BeTrue(), "MODULE is sample or upstream")
	args := []string{"matrix", "--fresh", "--module", *moduleFlag, "--versions", versions[0] + "," + versions[1], "--results", resultsDir(t)}
	for name := range causes {
		args = append(args, name)
	}
	signatures := map[string][]string{}
	for round := range *roundsFlag {
		parallel := "1"
		if round%2 == 1 {
			parallel = "4"
		}
		t.Run(fmt.Sprintf("round %d, %s at a time", round+1, parallel), func(t *testing.T) {
			if parallel != "1" {
				keepBusy(t.Context())
			}
			var s matrix.Summary
			rehearse(t, &s, append(args, "--parallel", parallel)...)
			NewWithT(t).Expect(s.Runs).To(Equal(2 * len(causes)))
			for _, cell := range s.Cells {
				cause := causes[cell.Scenario][0]
				if cell.Version == versions[1] {
					cause = causes[cell.Scenario][1]
				}
				t.Run(cell.Scenario+" "+cell.Version, func(t *testing.T) { judge(NewWithT(t), cell, cause, signatures) })
			}
		})
	}
}

// judge holds a run to its cause, and to the signatures of the first run that had that cause.
func judge(g *WithT, cell matrix.Outcome, cause result.CauseID, signatures map[string][]string) {
	r := cell.Result
	g.Expect(r).NotTo(BeNil(), cell.Error)
	g.Expect(outcomeOf(r)).To(Equal(outcomeFor(cause)), "%s: %+v", cell.Dir, r.Cause)
	destroyed := HaveField("Detail", HavePrefix("nothing left"))
	if cause == result.LBNameConflict && *moduleFlag == "upstream" {
		// The controller's own load balancer is in no state file. The sample deletes its Service, and these releases do not.
		destroyed = HaveField("Detail", MatchRegexp(`(^|; )left load_balancer \S+$`))
	}
	g.Expect(r.Checks).To(ContainElement(And(HaveField("Name", result.Destroy), destroyed)), cell.Dir)

	seen := []string{r.Signature()}
	for _, also := range r.Also {
		seen = append(seen, also.Signature)
	}
	key := cell.Scenario + " " + string(cause)
	if signatures[key] == nil {
		signatures[key] = seen
	}
	g.Expect(seen).To(Equal(signatures[key]), cell.Dir)
}

// keepBusy spins on every core until ctx ends.
func keepBusy(ctx context.Context) {
	for range runtime.NumCPU() {
		go func() {
			for ctx.Err() == nil {
			}
		}()
	}
}
