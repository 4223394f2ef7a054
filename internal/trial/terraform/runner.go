package terraform

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/rehearse-dev/rehearse/internal/backend"
)

// DefaultParallelism is Terraform's own default.
const DefaultParallelism = 10

const planFile = ".rehearse.tfplan"

// queryLimit ends a query that hangs, as on a pipe that a local-exec put in the state's place.
const queryLimit = 10 * time.Minute

// heldErrorPatience is how long the other operations get after the first error, where a run must fail fast.
// Those that fail for the same reason do so at about the same time.
const heldErrorPatience = 3 * time.Second

// World is the part of a backend.World that a Runner needs.
type World interface {
	Command(argv, env []string) backend.Command
	Clock() backend.Clock
}

// Runner runs one engine in one work folder, one command at a time.
type Runner struct {
	// Engine is the program's path.
	Engine string
	// Dir is the work folder.
	Dir    string
	World  World
	Policy backend.Policy
	// Env is added to the world's environment.
	Env         []string
	Parallelism int
	// Log receives everything that Terraform says, unredacted.
	Log io.Writer
	// Progress may be nil.
	Progress func(Progress)
}

// Init prepares the work folder, also for another version of the module.
func (r *Runner) Init(ctx context.Context, deadline time.Duration) (*Outcome, error) {
	o, err := r.follow(ctx, deadline, "init", "-input=false", "-no-color", "-upgrade")
	if err == nil && !o.Failed && r.Policy.Sandboxed {
		err = DropChecksums(r.Dir)
	}
	return o, err
}

// Plan makes a plan and keeps it for Apply.
func (r *Runner) Plan(ctx context.Context, deadline time.Duration) (*Outcome, error) {
	return r.Replacing(nil)(ctx, deadline)
}

// Replacing returns a Plan that also replaces the resources with these addresses.
func (r *Runner) Replacing(addresses []string) func(context.Context, time.Duration) (*Outcome, error) {
	args := []string{"plan", "-input=false", "-json", "-detailed-exitcode", r.parallelism(), "-out=" + planFile}
	for _, address := range addresses {
		args = append(args, "-replace="+address)
	}
	return func(ctx context.Context, deadline time.Duration) (*Outcome, error) {
		return r.follow(ctx, deadline, args...)
	}
}

// Apply applies the plan that Plan made.
func (r *Runner) Apply(ctx context.Context, deadline time.Duration) (*Outcome, error) {
	return r.follow(ctx, deadline, "apply", "-input=false", "-json", r.parallelism(), planFile)
}

// Destroy destroys all that the state holds.
func (r *Runner) Destroy(ctx context.Context, deadline time.Duration) (*Outcome, error) {
	return r.follow(ctx, deadline, "destroy", "-input=false", "-json", "-auto-approve", r.parallelism())
}

// ShowPlan reads the plan that Plan made.
func (r *Runner) ShowPlan(ctx context.Context) (*tfjson.Plan, error) {
	var plan tfjson.Plan
	return &plan, r.query(ctx, &plan, "show", "-json", planFile)
}

// Version asks the engine what it is: "tofu" or "terraform", and its version.
func (r *Runner) Version(ctx context.Context) (name, version string, err error) {
	lines, err := r.output(ctx, "version")
	if err != nil {
		return "", "", err
	}
	for _, line := range lines {
		for product, name := range map[string]string{"OpenTofu v": "tofu", "Terraform v": "terraform"} {
			if version, ok := strings.CutPrefix(line, product); ok {
				return name, strings.TrimSpace(version), nil
			}
		}
	}
	return "", "", fmt.Errorf("%s is neither OpenTofu nor Terraform", r.Engine)
}

func (r *Runner) parallelism() string {
	return "-parallelism=" + strconv.Itoa(cmp.Or(r.Parallelism, DefaultParallelism))
}

// follow runs a command that reports events. An error is our own trouble;
// Terraform's is in the outcome.
func (r *Runner) follow(ctx context.Context, deadline time.Duration, args ...string) (*Outcome, error) {
	clock := r.World.Clock()
	t := &tracker{log: r.Log, now: clock.Now, started: clock.Now(), open: map[string]*Operation{}}
	t.note("$ " + strings.Join(args, " "))
	p, err := r.start(args)
	if err != nil {
		return nil, err
	}
	due := t.started.Add(deadline)
	t.changed = func(progress Progress) {
		clock.Drive(backend.Driver{PID: p.pid, Operations: progress.Hosts, Connecting: progress.Connecting, Deadline: due})
		if r.Progress != nil {
			r.Progress(progress)
		}
	}
	defer clock.Drive(backend.Driver{})
	p.read(maxEvents, t.line)
	if why := r.watch(ctx, p, t, due); why != NotStopped {
		t.stop(why)
		clock.Drive(backend.Driver{}) // no timeout may end while Terraform winds down
		_, firstError := t.status()
		p.interrupt(r.grace(why, args[0], !firstError.IsZero()))
	}
	if p.overflow != nil {
		return nil, p.overflow
	}
	// A plan with changes ends with status 2, and so does a crash, which prints no summary.
	exit, _ := errors.AsType[*exec.ExitError](p.err)
	changes := args[0] == "plan" && exit != nil && exit.ExitCode() == 2 && t.hasSummary()
	o := t.outcome(args[0], p.err != nil && !changes)
	o.PlansChanges, o.Parallelism = changes, cmp.Or(r.Parallelism, DefaultParallelism)
	return o, nil
}

// watch waits until the command ends, or until there is a reason to stop it.
func (r *Runner) watch(ctx context.Context, p *process, t *tracker, due time.Time) Stop {
	clock := r.World.Clock()
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-p.done:
			return NotStopped
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return Deadline
			}
			return Cancelled
		case <-ticker.C:
		}
		running, firstError := t.status()
		switch {
		case !clock.Now().Before(due):
			return Deadline
		case running > 0 && clock.Idle():
			return Stalled
		case r.Policy.FailFast && !firstError.IsZero() && time.Since(firstError) > heldErrorPatience:
			return HeldError
		}
	}
}

// grace is how long Terraform gets to save its state and print its errors.
func (r *Runner) grace(why Stop, command string, holdsErrors bool) time.Duration {
	// Nothing is lost where nothing was being made, or the whole world is about to go.
	if command == "init" || r.Policy.Disposable && !holdsErrors && (why == Cancelled || command == "destroy") {
		return 0
	}
	return time.Minute
}

func (r *Runner) output(ctx context.Context, args ...string) ([]string, error) {
	p, err := r.start(args)
	if err != nil {
		return nil, err
	}
	var lines []string
	p.read(maxAnswer, func(line string) { lines = append(lines, line) })
	select {
	case <-p.done:
	case <-ctx.Done():
		p.interrupt(0)
		return nil, ctx.Err()
	case <-time.After(queryLimit):
		p.interrupt(0)
		return nil, fmt.Errorf("%s %s had not ended after %s", r.Engine, args[0], queryLimit)
	}
	if p.overflow != nil {
		return nil, p.overflow
	}
	if p.err != nil {
		d := plainErrors(lines)[0]
		return nil, fmt.Errorf("%s %s: %s: %s", r.Engine, args[0], d.Summary, d.Detail)
	}
	return lines, nil
}

// query decodes a command's one line of JSON. Warnings may come around it.
func (r *Runner) query(ctx context.Context, into any, args ...string) error {
	lines, err := r.output(ctx, args...)
	if err != nil {
		return err
	}
	for _, line := range lines {
		if strings.HasPrefix(line, "{") {
			return json.Unmarshal([]byte(line), into)
		}
	}
	return fmt.Errorf("%s %s printed no JSON", r.Engine, args[0])
}
