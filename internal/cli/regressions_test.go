package cli

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rehearse-dev/rehearse/internal/host/settings"
	"github.com/rehearse-dev/rehearse/internal/input/module"
	"github.com/rehearse-dev/rehearse/internal/regress/bisect"
	"github.com/rehearse-dev/rehearse/internal/regress/compare"
	"github.com/rehearse-dev/rehearse/internal/regress/matrix"
	"github.com/rehearse-dev/rehearse/internal/regress/report"
	"github.com/rehearse-dev/rehearse/internal/regress/triage"
)

// The sample's commits, by subject. fixtures/sample/history.yaml tells their story.
const (
	sumFault = "Count autoscaled nodes in the cluster's size"
	csiFault = "Pick a CSI version only where CSI is on"
	csiFix   = "Give the CSI template a version where CSI is off"
)

// sampleRecord runs commands on the sample with one results folder, so that they reuse one another's runs.
type sampleRecord struct {
	results string
	source  *module.Source
	commits map[string]string
}

func newSampleRecord(t *testing.T) sampleRecord {
	t.Helper()
	t.Setenv("REHEARSE_OFFLINE", "1")
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	set, err := settings.FromEnv()
	check(err)
	s := sampleRecord{results: filepath.Join(t.TempDir(), "results"), commits: map[string]string{}}
	s.source, err = module.Open(t.Context(), module.Sample, set)
	check(err)
	releases, err := s.source.Releases(t.Context())
	check(err)
	commits, err := s.source.Between(t.Context(), releases[0], releases[len(releases)-1])
	check(err)
	for _, c := range commits {
		s.commits[c.Subject] = c.Hash
	}
	return s
}

// flags ask for one control plane and one agent.
func (s sampleRecord) flags() []string {
	const pool = `[{name="%s", server_type=var.server_type, location="nbg1", labels=[], taints=[], count=1}]`
	return []string{
		"--results", s.results,
		"--set", "control_plane_nodepools=" + fmt.Sprintf(pool, "control-plane"), "--set", "agent_nodepools=" + fmt.Sprintf(pool, "agent"),
	}
}

func askSample[T any](t *testing.T, s sampleRecord, wantCode int, args ...string) (answer T) {
	t.Helper()
	if args[0] != "report" {
		args = slices.Concat(args, s.flags(), []string{"--module", "sample"})
	}
	var stdout, stderr bytes.Buffer
	if code := Execute(t.Context(), append(args, "--json"), nil, &stdout, &stderr); code != wantCode {
		t.Fatalf("%q exits with %d, want %d:\n%s%s", args, code, wantCode, &stderr, &stdout)
	}
	t.Log(stderr.String())
	if err := json.Unmarshal(stdout.Bytes(), &answer); err != nil {
		t.Fatal(err)
	}
	return answer
}

func TestRegressionsOfTheSample(t *testing.T) {
	if flag.NArg() > 0 {
		// git has started the test binary in place of the command.
		os.Exit(Execute(t.Context(), flag.Args(), os.Stdin, os.Stdout, os.Stderr))
	}
	if testing.Short() {
		t.Skip("it applies the sample 27 times")
	}
	s := newSampleRecord(t)
	t.Run("a matrix gives the window", s.matrixGivesTheWindow)
	t.Run("bisect names the culprit", s.bisectNamesTheCulprit)
	t.Run("a hidden culprit is a candidate", s.hiddenCulpritIsACandidate)
	t.Run("bisect names the fix", s.bisectNamesTheFix)
	t.Run("bisect and triage blame the chart", s.chartIsBlamed)
	t.Run("compare fails only on what head breaks", s.compareJudgesHead)
	t.Run("compare tells GitHub the cause", s.compareAnnotates)
	t.Run("git bisect run works", s.gitBisectRuns)
}

func (s sampleRecord) matrixGivesTheWindow(t *testing.T) {
	args := []string{"matrix", "csi-disabled", "--versions", ">=0.2.1 <=0.3.1,v0.3.3,v0.4.0", "--parallel", "2"}
	shard := askSample[matrix.Summary](t, s, 1, append(args, "--shard", "1/2")...)
	whole := askSample[matrix.Summary](t, s, 1, args...)
	if shard.Runs != 3 || whole.Runs != 2 || whole.Reused != 3 || whole.Pass != 2 || whole.Fail != 3 {
		t.Errorf("the shard: %s; the whole: %s", &shard, &whole)
	}
	var got []string
	for _, w := range askSample[report.Document](t, s, 0, "report", s.results).Windows {
		got = append(got, strings.Join([]string{w.Module, w.LastGood, w.FirstBad, w.LastBad, w.FixedIn}, " "))
	}
	if want := []string{"sample v0.2.1 v0.3.0 v0.3.0 ", "sample v0.2.1 v0.3.1 v0.3.3 v0.4.0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func (s sampleRecord) bisectNamesTheCulprit(t *testing.T) {
	a := askSample[bisect.Answer](t, s, 0, "bisect", "csi-disabled", "--good", s.commits[sumFault], "--bad", "v0.3.0", "--over", "commits",
		"--set", `autoscaler_nodepools=[{name="auto", server_type=var.server_type, location="nbg1", min_nodes=0, max_nodes=2}]`)
	if a.FirstBad.Commit != s.commits[csiFault] || a.Commit.Subject != csiFault || !slices.Equal(a.Commit.Files, []string{"init.tf"}) || a.Blame != "module" || a.Runs > 6 {
		t.Errorf("got %+v", a)
	}
}

func (s sampleRecord) hiddenCulpritIsACandidate(t *testing.T) {
	a := askSample[bisect.Answer](t, s, 125, "bisect", "csi-disabled", "--good", "v0.2.1", "--bad", "v0.3.1", "--over", "commits", "--max-skips", "1")
	if a.FirstBad != nil || !slices.ContainsFunc(a.Candidates, func(r bisect.Ref) bool { return r.Commit == s.commits[csiFault] }) {
		t.Errorf("got %+v", a)
	}
}

func (s sampleRecord) bisectNamesTheFix(t *testing.T) {
	a := askSample[bisect.Answer](t, s, 0, "bisect", "csi-disabled", "--bad", "v0.3.3", "--good", "v0.4.0", "--over", "commits")
	if a.FirstBad != nil || a.FirstGood.Commit != s.commits[csiFix] {
		t.Errorf("over commits: got %+v", a)
	}
	a = askSample[bisect.Answer](t, s, 0, "bisect", "csi-disabled", "--bad", "v0.3.3", "--good", "v0.4.0")
	if a.FirstGood.Version != "v0.4.0" || a.Blame != "module" || a.Runs != 0 {
		t.Errorf("over releases: got %+v", a)
	}
}

func (s sampleRecord) chartIsBlamed(t *testing.T) {
	s.results += "-chart"
	a := askSample[bisect.Answer](t, s, 0, "bisect", "traefik-extra-port", "--version", "v0.1.0", "--over", "traefik", "--good", "26.1.0", "--bad", "27.0.2")
	if a.Blame != "traefik" || a.FirstBad.Version != "27.0.0" || a.LastGood.Version != "26.1.0" {
		t.Errorf("got %+v", a)
	}
	if drifts := askSample[report.Document](t, s, 0, "report", s.results).Drifts; len(drifts) != 1 || drifts[0].Changed[0].Name != "traefik" {
		t.Errorf("drifts: %+v", drifts)
	}
	reports := askSample[struct{ Reports []triage.Report }](t, s, 0, "triage", "--pin", "traefik=27.0.0").Reports
	if len(reports) != 1 || !strings.Contains(reports[0].Body, "the first bad version of traefik is 27.0.0") {
		t.Errorf("triage: %+v", reports)
	}
}

func (s sampleRecord) compareJudgesHead(t *testing.T) {
	for _, c := range []struct {
		base, head string
		code       int
		want       compare.Change
	}{{"v0.2.1", "v0.3.1", 1, compare.Broken}, {"v0.3.3", "v0.4.0", 0, compare.Fixed}, {"v0.3.3", "v0.3.3", 0, compare.StillFailing}} {
		got := askSample[compare.Comparison](t, s, c.code, "compare", "csi-disabled",
			"--base", c.base, "--head", c.head, "--with-base").Scenarios[0]
		if got.Change != c.want || got.Base.AsOf != got.Head.AsOf {
			t.Errorf("%+v: got %s, as of %s and %s", c, got.Change, got.Base.AsOf, got.Head.AsOf)
		}
	}
}

// compareAnnotates takes both runs from the record.
func (s sampleRecord) compareAnnotates(t *testing.T) {
	t.Setenv("GITHUB_ACTIONS", "true")
	args := []string{"compare", "csi-disabled", "--module", "sample", "--base", "v0.2.1", "--head", "v0.3.1"}
	var stderr strings.Builder
	Execute(t.Context(), append(args, s.flags()...), nil, io.Discard, &stderr)
	if !regexp.MustCompile(`(?m)^::error .*terraform-error::the module's \S+:\d+`).MatchString(stderr.String()) {
		t.Errorf("got:\n%s", &stderr)
	}
}

func (s sampleRecord) gitBisectRuns(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	clone := t.TempDir()
	var out []byte
	for _, args := range [][]string{
		{"clone", "--quiet", s.source.GitDir(), "."},
		{"bisect", "start", s.commits["Describe storage"], "v0.2.1"},
		slices.Concat([]string{"bisect", "run", self, "-test.run=^" + strings.Split(t.Name(), "/")[0] + "$", "--", "run", "csi-disabled"}, s.flags()),
	} {
		git := exec.CommandContext(t.Context(), "git", args...)
		git.Dir = clone
		if out, err = git.CombinedOutput(); err != nil {
			t.Fatalf("git %q: %v\n%s", args, err, out)
		}
	}
	if !strings.Contains(string(out), s.commits[sumFault]+" is the first") {
		t.Errorf("got:\n%s", out)
	}
}

func TestBadQuestionsAreRefusedBeforeAnyRun(t *testing.T) {
	s := newSampleRecord(t)
	for args, want := range map[string]string{
		"bisect default --good v0.2.1":                             "both --good and --bad",
		"bisect default --good v0.2.1 --bad v9.9.9":                "v9.9.9",
		"bisect default --good v0.2.1 --bad 0.2.1":                 "range is empty",
		"bisect default --good 1 --bad 2 --over trafik":            `did you mean "traefik"`,
		"bisect default --good 25.0.0 --bad 99.0.0 --over traefik": `no version "99.0.0"`,
		"bisect default --good 1 --bad 2 --version v0.2.1":         "--version goes with",
		"matrix default":                                                  "--versions",
		"matrix default --versions >=9":                                   "is empty",
		"matrix default defualt --versions latest":                        `did you mean "default"`,
		"matrix default --versions latest --shard 3/2":                    "--shard",
		"matrix default --versions latest --each-var-file missing.tfvars": "missing.tfvars",
		"compare default":                                                 "--base",
		"compare default --base v9.9.9":                                   "v9.9.9",
		"compare default --base v0.2.1 --all":                             "not both",
		"compare --base v0.1.0 --head v0.1.0 --from previous":             "every scenario would be skipped",
		"compare --base v0.2.1 --shard 3/2":                               "--shard",
		"compare --base v0.2.1 --parallel -1":                             "--parallel",
		"triage --file-in nowhere":                                        "OWNER/REPO",
	} {
		var out strings.Builder
		code := Execute(t.Context(), slices.Concat(strings.Fields(args), []string{"--module", "sample", "--results", s.results}), nil, &out, &out)
		if code != exitUsage || !strings.Contains(out.String(), want) {
			t.Errorf("%s exits with %d, want 2 and %q:\n%s", args, code, want, out.String())
		}
	}
	if made, _ := filepath.Glob(filepath.Join(s.results, "*")); len(made) > 0 {
		t.Errorf("it ran: %v", made)
	}
}
