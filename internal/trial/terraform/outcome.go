// Package terraform runs OpenTofu or Terraform, and turns its
// machine-readable output into typed outcomes.
package terraform

import (
	"strings"
	"time"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

// Stop is the reason why we interrupted a command.
type Stop string

// The reasons.
const (
	NotStopped Stop = ""
	// Stalled: every operation under way was waiting for something that could not come.
	Stalled Stop = "stalled"
	// HeldError: an operation had failed, and others kept Terraform from saying why.
	HeldError Stop = "held-error"
	// Deadline: the command's time was up.
	Deadline Stop = "deadline"
	// Cancelled: the user stopped the run.
	Cancelled Stop = "cancelled"
)

// Outcome is what one Terraform command did.
type Outcome struct {
	Command string // init, plan, apply or destroy
	// Started and every duration are in the world's time.
	Started time.Time
	Elapsed time.Duration
	// Failed is true where the command did not end with success.
	Failed  bool
	Stopped Stop
	// PlansChanges is true for a plan that is not empty.
	PlansChanges bool
	// Errors are Terraform's own. Those that our interrupt caused are left out.
	Errors []Diagnostic
	// Operations are in the order that they began. One that was under way when we
	// interrupted stays Running, whatever the interrupt did to it.
	Operations  []Operation
	Parallelism int
	// KubectlWatched is true for an apply in a world that sees kubectl's exit status, and so knows KubectlFailures.
	KubectlWatched  bool
	KubectlFailures []backend.KubectlFailure
	// SSHDFailures are those at the end of an apply, in a world that sees them.
	SSHDFailures []backend.SSHDFailure
}

// Diagnostic is one error that Terraform printed.
type Diagnostic struct {
	Summary string
	Detail  string
	// Address is the resource, where Terraform names one.
	Address string
	// File is relative to the work folder.
	File string
	Line int
	// Context is the enclosing block, such as `resource "null_resource" "x"`.
	Context string
	// Code is the quoted source, and Values the values that Terraform shows with it.
	Code   string
	Values []string
}

// OperationState is how far an operation got.
type OperationState string

// The states.
const (
	Running OperationState = "running"
	Done    OperationState = "done"
	Errored OperationState = "errored"
)

// Operation is the creation, change, reading or deletion of one resource.
type Operation struct {
	Address string
	Action  string // create, update, read, delete, replace
	State   OperationState
	// Provisioner is the one that ran last: file, remote-exec or local-exec.
	Provisioner string
	// Host is the address that it connected to, where Terraform printed that.
	Host string
	// bastion is the one that it came through. announcedBastion is true where the next line names that.
	bastion          string
	announcedBastion bool
	// Output holds the last lines of that provisioner, without Terraform's
	// connection banner, and with a line that repeats kept once.
	Output []string
	// Drew is the value that a resource for random names came to.
	Drew string
	// Began and Ended are counted from the command's start.
	Began, Ended time.Duration
}

// In returns the operations in one state.
func (o *Outcome) In(state OperationState) []Operation {
	return slicex.Filter(o.Operations, func(op Operation) bool { return op.State == state })
}

// Crashed is the summary of the error that stands for a command that failed
// and printed none.
const Crashed = "Terraform crashed or was killed"

// Hides reports whether a line stands for output that Terraform withheld, as it
// does where a provisioner is given a sensitive value.
func Hides(line string) bool { return strings.Contains(line, "output suppressed") }
