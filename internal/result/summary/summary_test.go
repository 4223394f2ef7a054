package summary_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/result/summary"
)

func release(version, date string) result.Module {
	return result.Module{Source: result.SourceUpstream, Version: version, Commit: "c" + version, TreeDigest: "t" + version, Date: date, Release: true}
}

func failure() *result.Result {
	return &result.Result{
		Scenario: "csi-disabled", Module: release("v2.14.3", "2024-07-25"), Backend: "local", AsOf: "2024-07-25", Seconds: 11.2, Verdict: result.Fail,
		Checks: []result.Check{
			{Name: result.Apply, Status: result.Failed, Detail: "a resource failed"},
			{Name: result.UpgradeSafe, Status: result.Skipped},
			{Name: result.Destroy, Status: result.Passed, Detail: "nothing left"},
		},
		Cause:    &result.Cause{ID: result.TerraformError, Summary: "A value is null.\nSo agents wait.", Evidence: []string{"line 10"}, Advice: "Set it."},
		Also:     []result.Cause{{ID: result.Leak, Summary: "A volume stays."}},
		StandIns: []string{"chart a", "chart b"}, Dir: "results/run",
		Command: []string{"rehearse", "run", "csi-disabled", "--version", "v2.14.3", "--set", "a=b c", "--as-of", "2024-07-25"},
	}
}

func lastPass() *result.Result {
	return &result.Result{Module: release("v2.14.1", "2024-06-01"), AsOf: "2024-06-01", Verdict: result.Pass}
}

func TestAFailureReadsFromVerdictToNextStep(t *testing.T) {
	g := NewWithT(t)
	g.Expect(summary.Format(failure(), summary.Options{LastPass: lastPass()})).To(Equal(
		`✗ csi-disabled   kube-hetzner v2.14.3 · local · as of 2024-07-25 · 11s

  ✗ apply                  a resource failed
  ✓ destroy                nothing left

  Cause        terraform-error: A value is null.
               So agents wait.
  Seen         line 10
  Also         leak: A volume stays.
  History      last passed on v2.14.1
  Next         Set it.
               rehearse bisect csi-disabled --set 'a=b c' --good v2.14.1 --bad v2.14.3
  Not checked  chart a
               chart b
  Evidence     results/run/
`))
}

func TestEvidenceIsNotRepeatedAsImpact(t *testing.T) {
	r := failure()
	r.Impact = []result.Impact{{Kind: result.Replaced, Subject: "db", Detail: "is replaced"}}
	r.Cause.Evidence = []string{"db is replaced", "line 10"}
	text := summary.Format(r, summary.Options{})
	NewWithT(t).Expect(text).To(And(ContainSubstring("  Seen         line 10\n"), ContainSubstring("  Impact       db is replaced.\n")))
}

func TestTheHeadlineSaysWhatWasReallyTested(t *testing.T) {
	r := failure()
	r.Module.Source, r.Module.Dirty, r.From, r.Verdict = result.SourceSample, true, &lastPass().Module, result.Inconclusive
	NewWithT(t).Expect(summary.Text(r)).To(HavePrefix("? csi-disabled   sample v2.14.1 → v2.14.3 (dirty) · local · as of 2024-07-25 · 11s · inconclusive\n"))
}

func TestARiskyChangeGetsNoTickAndShowsItsImpact(t *testing.T) {
	r := lastPass()
	r.Checks = []result.Check{{Name: result.UpgradeSafe, Status: result.Warned}}
	r.Impact = slices.Repeat([]result.Impact{{Kind: result.PowerCycled, Subject: "db", Detail: "is powered off"}}, 23)
	NewWithT(t).Expect(summary.Text(r)).To(And(HavePrefix("! "),
		ContainSubstring("  Impact       db is powered off.\n"), HaveSuffix("result.json has 3 more.\n")))
}

func TestTheNextStepFollowsTheHistory(t *testing.T) {
	g := NewWithT(t)
	after := func(change func(r, pass *result.Result)) string {
		r, pass := failure(), lastPass()
		change(r, pass)
		return summary.Format(r, summary.Options{LastPass: pass})
	}
	noBisect := Not(ContainSubstring("bisect"))
	g.Expect(after(func(r, _ *result.Result) { r.Module.Release = false })).To(ContainSubstring("--over commits"))
	g.Expect(after(func(_, pass *result.Result) { pass.Module.Date = "2025-01-01" })).To(ContainSubstring("passes on the later v2.14.1"))
	g.Expect(after(func(r, pass *result.Result) { pass.Module = r.Module })).To(And(ContainSubstring("this same code passed as of 2024-06-01"), noBisect))
	g.Expect(after(func(r, _ *result.Result) { r.Module.Dirty = true })).To(noBisect)
	g.Expect(after(func(r, _ *result.Result) { r.Verdict = result.Inconclusive })).To(noBisect)
	g.Expect(after(func(r, _ *result.Result) { r.Expected = result.TerraformError })).To(ContainSubstring("a drill"))
}

func TestQuotedTextIsBoundedAndCannotDriveTheTerminal(t *testing.T) {
	const text = "\x1b[2Jquoted\r"
	g, r := NewWithT(t), failure()
	r.Scenario, r.Checks[0].Detail, r.Cause.Summary, r.Notes = text, text, text, []string{text}
	r.Cause.Evidence = slices.Repeat([]string{text}, 100)
	g.Expect(summary.Text(r)).NotTo(Or(ContainSubstring("\x1b"), ContainSubstring("\r")))
	g.Expect(strings.Count(summary.Text(r), "quoted")).To(Equal(4 + 8))
	g.Expect(summary.Format(r, summary.Options{Color: true})).To(HavePrefix("\x1b[31m✗\x1b[0m "))
}

func TestAnUpgradeShowsBothDates(t *testing.T) {
	g, r := NewWithT(t), failure()
	r.From, r.FromDate = &lastPass().Module, "2024-06-01"
	g.Expect(summary.Text(r)).To(ContainSubstring("v2.14.1 → v2.14.3 · local · as of 2024-06-01 → 2024-07-25 · "))

	r.FromDate, r.Command = r.AsOf, append(r.Command, "--from-date", r.AsOf)
	g.Expect(summary.Format(r, summary.Options{LastPass: lastPass()})).To(And(
		ContainSubstring("· as of 2024-07-25 ·"), ContainSubstring("bisect"), Not(ContainSubstring("--from-date"))))
}

func TestAProgramOfManyVersionsIsNamedOnce(t *testing.T) {
	NewWithT(t).Expect(summary.NotChecked([]string{
		"program kured/1.20.0 (offline)", "program traefik/2.11.0 (offline)", "program traefik/3.7.1 (offline)",
		"program kubelet/1.29.6 (checked by 1.34.3)", "program kubelet/1.33.10 (checked by 1.34.3)",
	})).To(HaveExactElements("the input of kured/1.20.0, traefik", "1 program at nearby versions"))
}

func TestWhatWasNotCheckedBeginsWithTheUsersOwn(t *testing.T) {
	r := lastPass()
	r.StandIns = []string{
		"chart cert-manager",
		"feature SELinux (no policy is compiled or enforced)",
		"feature k3s registries.yaml (read, but no image is pulled through it)",
		"program kubelet/1.30.6 (checked by 1.33.4)",
		"program kured/1.20.0 (its input is not checked: it is not at hand)",
		"program of each of these images is not checked (cilium, csi-attacher, klipper-helm)",
		"provider hcloud (1.52.0 for 1.50.0)", "provider hcloud (1.66.1 for 1.68.0)", "provider null (3.3.0 for 3.2.4)",
		"url https://example.com/a/long/way/down/to/the/manifest/that/was/wanted.yaml: not simulated",
	}
	NewWithT(t).Expect(summary.Text(r)).To(HaveSuffix(`
  Not checked  url https://example.com/a/long/way/down/to/the/manifest/that/was/wanted.yaml: not
                 simulated
               chart cert-manager
               k3s registries.yaml (read, but no image is pulled through it)
               the input of cilium, kured/1.20.0
               1 program and 2 providers at nearby versions
               3 things that most runs leave out; result.json lists all
`))
}

func TestEveryLineFitsTheTerminalButACommand(t *testing.T) {
	g, r, long := NewWithT(t), failure(), strings.Repeat("some words ", 20)
	r.Checks[0].Detail, r.Cause.Summary, r.Cause.Advice, r.Notes = long, long, long, []string{long}
	r.StandIns, r.Cause.Evidence = []string{"feature " + long}, []string{long}
	r.Impact = []result.Impact{{Subject: "db", Detail: long}}
	whole := summary.Format(r, summary.Options{LastPass: lastPass()})
	for _, width := range []int{40, 60, 80, 132} {
		text := summary.Format(r, summary.Options{LastPass: lastPass(), Width: width})
		g.Expect(strings.Fields(text)).To(Equal(strings.Fields(whole)))
		g.Expect(text).To(ContainSubstring("rehearse bisect csi-disabled --set 'a=b c' --good v2.14.1 --bad v2.14.3\n"))
		for line := range strings.SplitSeq(text, "\n") {
			if !strings.Contains(line, "bisect") {
				g.Expect(len([]rune(line))).To(BeNumerically("<=", width), line)
			}
		}
	}
}
