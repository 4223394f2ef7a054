package result

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestAResultIsReadAsItWasWritten(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	r := &Result{
		Schema: Schema, Scenario: "a", Verdict: Fail, Cause: &Cause{ID: Leak, Signature: "leak:x", Evidence: []string{"<x>"}},
		Checks: []Check{{Name: Destroy, Status: Failed}}, Versions: map[string]string{"tofu": "1"}, StandIns: []string{"s"},
		Started: time.Date(2024, 7, 25, 1, 2, 3, 0, time.UTC), Phases: []Phase{{Name: "p"}}, Command: []string{"rehearse"},
	}
	g.Expect(r.Write(dir)).To(Succeed())
	g.Expect(Read(dir)).To(Equal(r))
	g.Expect(os.ReadDir(dir)).To(ConsistOf(HaveField("Name()", FileName)))
	g.Expect(os.ReadFile(filepath.Join(dir, FileName))).To(And(ContainSubstring("<x>"), Not(ContainSubstring(dir))))

	g.Expect(r.Signature()).To(Equal("leak:x"))
	c, found := r.Check(Destroy)
	g.Expect(found && c.Status == Failed).To(BeTrue())
	_, found = r.Check(Apply)
	g.Expect(found).To(BeFalse())
}

func TestReadersNeverGetNull(t *testing.T) {
	g, r := NewWithT(t), &Result{Cause: &Cause{}, Also: []Cause{{}}}
	var out strings.Builder
	g.Expect(r.Encode(&out)).To(Succeed())
	g.Expect(out.String()).NotTo(ContainSubstring("null"))
	g.Expect(r).To(Equal(&Result{Cause: &Cause{}, Also: []Cause{{}}}), "encoding changed the result")
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	unwritable := &Result{Started: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}
	g.Expect(unwritable.Write(dir)).NotTo(Succeed())
	g.Expect(os.ReadDir(dir)).To(BeEmpty())
	g.Expect(Read(dir)).Error().To(MatchError(os.ErrNotExist))
}

func TestADamagedResultIsToldFromANewerOne(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	read := func(text string) (*Result, error) {
		g.Expect(os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o644)).To(Succeed())
		return Read(dir)
	}
	for _, text := range []string{"", "null", "[]", `{"schema":1,"scen`, `{"schema":1,"verdict":"pass"}`, `{"schema":1,"scenario":"a","verdict":"ok"}`} {
		g.Expect(read(text)).Error().To(MatchError(ContainSubstring("is damaged")), text)
	}
	g.Expect(read(`{"verdict":{"kind":"pass"},"schema":2}`)).Error().To(MatchError(ErrNewerSchema))
	g.Expect(read(`{"schema":1,"scenario":"a","verdict":"pass","added_later":1}`)).To(HaveField("Verdict", Pass))
}

func TestExitCodesAreThoseOfGitBisect(t *testing.T) {
	NewWithT(t).Expect([]int{Pass.ExitCode(), Fail.ExitCode(), Inconclusive.ExitCode(), Verdict("").ExitCode()}).To(Equal([]int{0, 1, 125, 125}))
}

func TestADrillIsAsExpectedOnlyWithItsOwnFailure(t *testing.T) {
	g := NewWithT(t)
	for r, want := range map[*Result]bool{
		{Verdict: Pass}:                                                  true,
		{Verdict: Fail, Cause: &Cause{ID: Leak}}:                         false,
		{Expected: Leak, Verdict: Fail, Cause: &Cause{ID: Leak}}:         true,
		{Expected: Leak, Verdict: Fail, Cause: &Cause{ID: Unknown}}:      false,
		{Expected: Leak, Verdict: Inconclusive, Cause: &Cause{ID: Leak}}: false,
		{Expected: Leak, Verdict: Pass}:                                  false,
	} {
		g.Expect(r.AsExpected()).To(Equal(want), "%+v", r)
	}
}

func TestACauseNamesItsLocationOnce(t *testing.T) {
	g, at := NewWithT(t), []Location{{In: InModule, File: "main.tf", Line: 2}}
	for summary, want := range map[string]string{
		"main.tf:2 reads a null.":  "the module's main.tf:2 reads a null.",
		"main.tf:2: Invalid value": "the module's main.tf:2: Invalid value",
		"main.tf:21 reads a null.": "main.tf:21 reads a null. See the module's main.tf:2.",
		"A chart fails.":           "A chart fails. See the module's main.tf:2.",
	} {
		g.Expect(Cause{Summary: summary, Locations: at}.Located()).To(Equal(want))
	}
}
