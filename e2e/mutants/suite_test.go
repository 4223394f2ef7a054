//go:build upstream

package mutants_test

import (
	"cmp"
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/rehearse-dev/rehearse/e2e/internal/known"
	"github.com/rehearse-dev/rehearse/e2e/rehearse"
	"github.com/rehearse-dev/rehearse/internal/host/settings"
	"github.com/rehearse-dev/rehearse/internal/input/module"
	"github.com/rehearse-dev/rehearse/internal/regress/compare"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

const (
	release = "v3.1.0"
	// The names of report entries.
	harmful, harmless = "harmful", "harmless"
)

var (
	backendFlag = flag.String("backend", "", "local or kind")
	resultsFlag = flag.String("results", "", "the folder of results, or empty for a temporary one")

	//go:embed *.yaml
	batches embed.FS

	// small also follows the minor version of Kubernetes that the tools hold, so that they can judge offline.
	small = []string{
		`control_plane_nodepools=[{name="control-plane",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]`,
		`agent_nodepools=[{name="agent",server_type=var.server_type,location="nbg1",labels=[],taints=[],count=1}]`,
		`k3s_version="v1.34.9+k3s1"`,
	}
)

func TestMutants(t *testing.T) {
	RegisterFailHandler(Fail)
	t.Chdir(known.Root()) // Ginkgo's command starts each process in the binary's folder
	RunSpecs(t, "one-line changes to kube-hetzner "+release)
}

var _ = Describe("rehearse", func() {
	var stopped []mutant
	files, _ := fs.Glob(batches, "*.yaml")
	for _, file := range files {
		text, _ := batches.ReadFile(file)
		var batch []mutant
		if err := yaml.UnmarshalStrict(text, &batch); err != nil {
			panic(fmt.Sprintf("%s: %v", file, err))
		}
		for _, m := range batch {
			describe(m, Label(strings.TrimSuffix(file, ".yaml"), m.Name))
			if m.Harm != "" && m.Escapes == "" {
				stopped = append(stopped, m)
			}
		}
	}

	It("has the scenario of nine in ten harmful changes in compare's small set", Label("gate"), func() {
		gate, err := compare.Gate()
		Expect(err).NotTo(HaveOccurred())
		outside := slicex.Filter(stopped, func(m mutant) bool { return !slices.Contains(gate, m.scenario()) })
		Expect(len(outside)).To(BeNumerically("<=", len(stopped)/10), "%+v", outside)
	})
})

func describe(m mutant, labels Labels) {
	verb, kind, outcome := "stops", harmful, HaveField("Verdict", result.Fail)
	switch {
	case m.Harm == "":
		verb, kind, outcome = "lets through", harmless, rehearse.Pass()
	case m.Escapes != "":
		verb, outcome = "does not yet stop", Not(outcome)
	}
	It(verb+" "+m.Name, labels, NodeTimeout(20*time.Minute), GracePeriod(5*time.Minute), func(ctx SpecContext) {
		r := run(ctx, m)
		AddReportEntry(kind, r.Verdict, ReportEntryVisibilityNever)
		Expect(r).To(outcome, m.Harm)
	})
}

func run(ctx SpecContext, m mutant) *rehearse.Result {
	s, err := settings.FromEnv()
	Expect(err).NotTo(HaveOccurred())
	source, err := module.Open(ctx, module.Upstream, s)
	Expect(err).NotTo(HaveOccurred())
	revision, err := source.Resolve(ctx, release)
	Expect(err).NotTo(HaveOccurred())
	tree, err := source.Tree(ctx, revision)
	Expect(err).NotTo(HaveOccurred())
	dir := GinkgoT().TempDir()
	Expect(module.Copy(tree, dir)).To(Succeed())
	Expect(m.apply(dir)).To(Succeed())

	r, err := rehearse.Run(ctx, rehearse.Request{
		Scenario: m.scenario(), Module: dir, AsOf: revision.Date, Set: small,
		Backend: *backendFlag, Results: cmp.Or(*resultsFlag, GinkgoT().TempDir()),
	}, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	return r
}

var _ = ReportAfterSuite("the score", func(report Report) {
	Expect(known.Audit(report)).To(Succeed())
	verdicts := map[string][]string{}
	for _, spec := range report.SpecReports {
		for _, entry := range spec.ReportEntries {
			verdicts[entry.Name] = append(verdicts[entry.Name], entry.StringRepresentation())
		}
	}
	count := func(kind string, verdict result.Verdict) int {
		return len(slicex.Filter(verdicts[kind], func(v string) bool { return v == string(verdict) }))
	}
	fmt.Printf("\nOf %d harmful changes, %d fail and %d are inconclusive. Of %d harmless ones, %d pass.\n",
		len(verdicts[harmful]), count(harmful, result.Fail), count(harmful, result.Inconclusive),
		len(verdicts[harmless]), count(harmless, result.Pass))
})
