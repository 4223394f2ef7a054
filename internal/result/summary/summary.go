// Package summary writes one run's result for a person to read.
package summary

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/result/escape"
	"github.com/rehearse-dev/rehearse/internal/result/wrap"
)

// These are how many lines of a cause's evidence and of the impact are printed. The result has all.
const (
	shownEvidence = 8
	shownImpact   = 20
)

// Options are what a summary says beyond the result.
type Options struct {
	// LastPass is the nearest recorded pass, or nil.
	LastPass *result.Result
	Color    bool
	// Width is the terminal's, or 0.
	Width int
}

type mark struct{ sign, color string }

var (
	checkMarks = map[result.Status]mark{
		result.Passed: {"✓", "32"}, result.Failed: {"✗", "31"}, result.Warned: {"!", "33"}, result.Skipped: {"-", "2"},
	}
	verdictMarks = map[result.Verdict]mark{result.Pass: {"✓", "32"}, result.Fail: {"✗", "31"}, result.Inconclusive: {"?", "33"}}
)

func (o Options) paint(m mark) string {
	if o.Color {
		return "\x1b[" + m.color + "m" + m.sign + "\x1b[0m"
	}
	return m.sign
}

// Mark is the sign of a status.
func Mark(s result.Status, color bool) string { return Options{Color: color}.paint(checkMarks[s]) }

// Text is the summary without colour or history.
func Text(r *result.Result) string { return Format(r, Options{}) }

// Format gives the verdict, the checks that ran, and the cause.
func Format(r *result.Result, o Options) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s %s\n\n", o.paint(answer(r)), escape.Line(headline(r)))
	ran := slices.DeleteFunc(slices.Clone(r.Checks), func(c result.Check) bool { return c.Status == result.Skipped })
	for _, c := range ran {
		fmt.Fprintf(&b, "  %s %-22s %s\n", o.paint(checkMarks[c.Status]), escape.Line(string(c.Name)), escape.Line(c.Detail))
	}
	if len(ran) > 0 {
		b.WriteString("\n")
	}
	section := func(label string, lines ...string) { b.WriteString(rows(label, lines)) }
	section("Warning", r.Warnings...)
	if c := r.Cause; c != nil {
		section("Cause", string(c.ID)+": "+c.Summary)
		section("Where", c.Where())
		seen := r.BeyondImpact(*c)
		section("Seen", seen[:min(len(seen), shownEvidence)]...)
		for _, other := range r.Also {
			section("Also", string(other.ID)+": "+other.Located())
		}
		if r.AsExpected() {
			section("Expected", "This scenario is a drill: it exists to show this failure.")
		}
		section("History", history(r, o.LastPass))
		section("Next", c.Advice, bisect(r, o.LastPass))
	}
	section("Impact", impact(r)...)
	b.WriteString(wrap.Text(rows("Not checked", NotChecked(r.StandIns)), cmp.Or(o.Width, uncheckedWidth)))
	section("Notes", r.Notes...)
	if r.Dir != "" {
		section("Evidence", r.Dir+string(filepath.Separator))
	}
	return wrap.Text(b.String(), o.Width)
}

// rows puts lines in a column, with a label beside the first.
func rows(label string, lines []string) string {
	var b strings.Builder
	for _, text := range lines {
		for line := range strings.Lines(text) {
			fmt.Fprintf(&b, "  %-12s %s\n", label, escape.Line(strings.TrimRight(line, "\n")))
			label = ""
		}
	}
	return b.String()
}

// answer is the verdict's mark. A change that passes with a risk gets no tick.
func answer(r *result.Result) mark {
	if safe, _ := r.Check(result.UpgradeSafe); r.Verdict == result.Pass && safe.Status == result.Warned {
		return checkMarks[result.Warned]
	}
	return verdictMarks[r.Verdict]
}

func impact(r *result.Result) []string {
	var lines []string
	for i, entry := range r.Impact {
		if i == shownImpact {
			return append(lines, fmt.Sprintf("%s has %d more.", result.FileName, len(r.Impact)-i))
		}
		lines = append(lines, escape.Line(entry.String())+".")
	}
	return lines
}

func headline(r *result.Result) string {
	name := "kube-hetzner"
	if r.Module.Source == result.SourceSample {
		name = "sample"
	}
	version := r.Module.Version
	if r.Module.Dirty {
		version += " (dirty)"
	}
	date := r.AsOf
	if r.From != nil {
		version = r.From.Version + " → " + version
	}
	if r.FromDate != "" && r.FromDate != r.AsOf {
		date = r.FromDate + " → " + date
	}
	text := fmt.Sprintf("%s   %s %s · %s · as of %s · %.0fs", r.Scenario, name, version, r.Backend, date, r.Seconds)
	if r.Verdict == result.Inconclusive {
		text += " · inconclusive"
	}
	return text
}

func history(r, pass *result.Result) string {
	switch {
	case pass == nil:
		return ""
	case pass.Module.TreeDigest == r.Module.TreeDigest:
		return "this same code passed as of " + pass.AsOf
	case pass.Module.Date > r.Module.Date:
		return "passes on the later " + pass.Module.Version
	}
	return "last passed on " + pass.Module.Version
}

// bisect is the run's own command, turned into a search between the two versions.
func bisect(r, pass *result.Result) string {
	if pass == nil || r.Verdict != result.Fail || r.Module.Dirty || pass.Module.Dirty ||
		pass.Module.Commit == r.Module.Commit || len(r.Command) < 3 {
		return ""
	}
	args := []string{r.Command[0], "bisect", r.Command[2]}
	for i := 3; i < len(r.Command); i++ {
		// Each version is tried in its own day, and so is a first apply that had the run's.
		flag := r.Command[i]
		if flag == "--version" || flag == "--as-of" || flag == "--from-date" && r.FromDate == r.AsOf {
			i++
		} else {
			args = append(args, flag)
		}
	}
	args = append(args, "--good", pass.Module.Version, "--bad", r.Module.Version)
	if !r.Module.Release || !pass.Module.Release {
		args = append(args, "--over", "commits")
	}
	return shellescape.QuoteCommand(args)
}
