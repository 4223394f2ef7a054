package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/judge/snapshot"
	"github.com/rehearse-dev/rehearse/internal/kubehetzner"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/slicex"
	"github.com/rehearse-dev/rehearse/internal/trial/terraform"
)

// failure is one thing that went wrong in a Terraform command: an error, with
// its operation where that is known, or an operation that never ended.
type failure struct {
	terraform.Diagnostic
	op      terraform.Operation
	outcome *terraform.Outcome
	// at holds the error's place in its author's file, where that is known.
	at []result.Location
}

var (
	provisionerError = regexp.MustCompile(`^(remote-exec|local-exec|file) provisioner error`)
	exitStatus       = regexp.MustCompile(`exited with status (\d+)|exit status (\d+)`)
	blockHeader      = regexp.MustCompile(`^(?:resource|data) "([^"]+)" "([^"]+)"`)
	timedOut         = regexp.MustCompile(`(?i)timed out|exceeded its progress deadline`)
	k3sJournal       = regexp.MustCompile(`^\w{3} +\d+ [\d:]+ \S+ (k3s|rke2)(?:-agent|-server)?(?:\[\d+\])?: `)
	startFailed      = regexp.MustCompile(`Job for (k3s|rke2)\S* failed|(k3s|rke2)(-agent|-server)?\.service|` +
		`helm-install-`)
)

func failures(o *terraform.Outcome) []failure {
	if o == nil || !o.Failed && o.Stopped == terraform.NotStopped {
		return nil
	}
	errored := o.In(terraform.Errored)
	found := make([]failure, len(o.Errors))
	// An error that was held back may come without an address. It then belongs
	// to a failed operation of its block, or failing that to the only one left.
	for _, fits := range []func(terraform.Diagnostic, terraform.Operation) bool{
		func(d terraform.Diagnostic, op terraform.Operation) bool { return d.Address == op.Address },
		func(d terraform.Diagnostic, op terraform.Operation) bool {
			return d.Address == "" && block(d) == resourceOf(op.Address)
		},
		func(d terraform.Diagnostic, _ terraform.Operation) bool {
			return d.Address == "" && block(d) == "" && len(errored) == 1
		},
	} {
		for i, d := range o.Errors {
			found[i].Diagnostic, found[i].outcome = d, o
			at := slices.IndexFunc(errored, func(op terraform.Operation) bool { return fits(d, op) })
			if at >= 0 && found[i].op.Address == "" {
				found[i].op = errored[at]
				errored = slices.Delete(errored, at, at+1)
			}
		}
	}
	// A provisioner's error that fits only an operation which we cut short is our own doing.
	found = slices.DeleteFunc(found, func(f failure) bool {
		return o.Stopped != terraform.NotStopped && f.op.Address == "" && f.scripted() &&
			slices.ContainsFunc(o.In(terraform.Running), func(op terraform.Operation) bool { return resourceOf(op.Address) == f.resource() })
	})
	for _, op := range errored {
		// Terraform prints the same error once, however many instances met it.
		if !slices.ContainsFunc(found, func(f failure) bool { return f.Summary != "" && f.resource() == resourceOf(op.Address) }) {
			found = append(found, failure{op: op, outcome: o})
		}
	}
	if o.Stopped == terraform.Stalled || o.Stopped == terraform.Deadline {
		for _, op := range o.In(terraform.Running) {
			found = append(found, failure{op: op, outcome: o})
		}
	}
	return found
}

// block is the type.name of the resource in whose block an error is.
func block(d terraform.Diagnostic) string {
	if m := blockHeader.FindStringSubmatch(d.Context); m != nil {
		return m[1] + "." + m[2]
	}
	return ""
}

// resourceOf is an address without its modules and its index.
func resourceOf(address string) string {
	_, resource := snapshot.SplitAddress(address)
	resource, _, _ = strings.Cut(strings.TrimPrefix(resource, "data."), "[")
	return resource
}

func (f failure) resource() string {
	return cmp.Or(resourceOf(cmp.Or(f.Address, f.op.Address)), block(f.Diagnostic))
}

func (f failure) inDataSource() bool {
	_, resource := snapshot.SplitAddress(cmp.Or(f.Address, f.op.Address))
	return strings.HasPrefix(resource, "data.") || strings.HasPrefix(f.Context, "data ")
}

// name is the resource as a reader should see it.
func (f failure) name() string {
	return cmp.Or(snapshot.ShortAddress(cmp.Or(f.Address, f.op.Address)), block(f.Diagnostic), f.outcome.Command)
}

func (f failure) hung() bool { return f.op.State == terraform.Running }

// scripted reports whether a provisioner ran and failed, as against its arguments.
func (f failure) scripted() bool {
	return provisionerError.MatchString(f.Summary) || f.Summary == "" && f.op.Provisioner != ""
}

func (f failure) status() string { return group(exitStatus, f.Detail) }

// output is what the script printed, without bash's trace.
func (f failure) output() []string {
	printed := f.op.Output
	if _, after, ok := strings.Cut(f.Detail, "Output: "); ok && len(printed) == 0 {
		printed = strings.Split(after, "\n")
	}
	var kept []string
	for _, line := range printed {
		line = snapshot.Line(line)
		if line != "" && !strings.HasPrefix(strings.TrimLeft(line, "+"), " ") && !terraform.Hides(line) {
			kept = append(kept, line)
		}
	}
	return kept
}

// failedWaiting reports whether the operation failed only because what it waited for did not come.
func (f failure) failedWaiting() bool {
	if f.hung() {
		return true
	}
	if !f.scripted() || f.rejectedManifest() {
		return false
	}
	// A script that gives up on k3s may print its journal, and exit with any status.
	out := f.output()
	return f.status() == "124" || f.status() != "" && (lastMatch(tail(out, 3), timedOut) != "" || lastMatch(out, k3sJournal) != "")
}

// failedSilently reports whether a script failed without giving a reason of its own.
func (f failure) failedSilently() bool {
	if !f.scripted() || f.failedWaiting() || f.status() == "" && f.Summary != "" || f.rejectedManifest() {
		return false
	}
	out := f.output()
	return len(out) == 0 || kubehetzner.Waiting.MatchString(out[len(out)-1]) || lastMatch(out, startFailed) != ""
}

// onlySymptom reports whether the reason for a failure must be looked for in the cluster.
func (f failure) onlySymptom() bool { return f.failedWaiting() || f.failedSilently() }

func (f failure) rejectedManifest() bool {
	_, rejected := snapshot.ManifestError(f.op)
	return rejected
}

// awaited is the last thing that a script said about its wait.
func (f failure) awaited() string {
	out := f.output()
	if line := lastMatch(out, k3sJournal); line != "" {
		return cmp.Or(lastMatch(slices.DeleteFunc(out, k3sJournal.MatchString), kubehetzner.Waiting),
			group(k3sJournal, line)+" did not start")
	}
	if len(out) > 0 && timedOut.MatchString(out[len(out)-1]) {
		return out[len(out)-1]
	}
	return cmp.Or(lastMatch(out, kubehetzner.Waiting), strings.Join(tail(out, 1), ""))
}

func (f failure) text() string {
	return strings.Join(append([]string{f.Summary, f.Detail}, f.output()...), "\n")
}

// member is the machine on which a script ran, where that can be told.
func (dg *diagnosis) member(f failure) (snapshot.Member, bool) {
	return slicex.Find(dg.members, func(m snapshot.Member) bool { return m.Runs(f.op) })
}

// waitsMention reports whether a failed wait of the apply names the thing.
func (dg *diagnosis) waitsMention(name string) bool {
	return slices.ContainsFunc(dg.apply, func(f failure) bool {
		return f.onlySymptom() && mentions(f.awaited(), name)
	})
}

// waitEvidence shows the symptom that a fault in the cluster led to.
func (dg *diagnosis) waitEvidence() []string {
	waits := slicex.Filter(dg.apply, failure.failedWaiting)
	return slicex.Map(slicex.FirstOfEach(waits, failure.resource), failure.ending)
}

// ending says how an operation ended.
func (f failure) ending() string {
	text := f.name() + " failed"
	switch {
	case f.hung():
		text = f.name() + " never ended"
	case f.status() != "":
		text = f.name() + " exited with status " + f.status()
	}
	if f.failedWaiting() && f.awaited() != "" {
		text += ", after: " + f.awaited()
	}
	return text
}
