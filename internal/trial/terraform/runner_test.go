package terraform

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/host/jail"
	"github.com/rehearse-dev/rehearse/internal/host/settings"
	"github.com/rehearse-dev/rehearse/internal/host/toolchain"
)

func TestMain(m *testing.M) {
	jail.Dispatch()
	os.Exit(m.Run())
}

// ample is a deadline that no test reaches.
const ample = 5 * time.Minute

// hang is a resource that never ends. It opens the pipe "alive" for its processes.
const hang = `resource "terraform_data" "hang" {
  provisioner "local-exec" { command = "exec 9>alive; echo now-$((1+1)); sleep 600" }
}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bench is a runner on this machine, and its simulation, which is idle when told so.
type bench struct {
	*WithT
	*Runner
	backend.RealClock
	log        *gbytes.Buffer
	idle       atomic.Bool
	operations atomic.Int64
	alive      int
	home       string
}

func (b *bench) Command(argv, env []string) backend.Command {
	return backend.Command{Argv: argv, Env: append(env, "PATH="+os.Getenv("PATH"), "HOME="+b.home)}
}
func (b *bench) Clock() backend.Clock   { return b }
func (b *bench) Drive(d backend.Driver) { b.operations.Store(int64(len(d.Operations))) }
func (b *bench) Idle() bool             { return b.idle.Load() }

func newBench(t *testing.T) *bench {
	t.Parallel()
	b := &bench{WithT: NewWithT(t), log: gbytes.NewBuffer(), home: t.TempDir()}
	b.SetDefaultEventuallyTimeout(2 * time.Minute)
	b.Runner = &Runner{Dir: t.TempDir(), World: b, Policy: backend.Policy{Disposable: true}, Log: b.log}
	pipe := filepath.Join(b.Dir, "alive")
	b.Expect(syscall.Mkfifo(pipe, 0o600)).To(Succeed())
	b.alive = must(syscall.Open(pipe, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0))
	t.Cleanup(func() { _ = syscall.Close(b.alive) })
	return b
}

// withTofu is a bench with the real engine and a configuration.
func withTofu(t *testing.T, config string) *bench {
	b := newBench(t)
	b.Engine = must(toolchain.Engine(t.Context(), must(settings.FromEnv()).Cache, "tofu", os.Stderr))
	b.Expect(os.WriteFile(filepath.Join(b.Dir, "main.tf"), []byte(config), 0o644)).To(Succeed())
	return b
}

// withScript is a bench whose engine is a shell script.
func withScript(t *testing.T, script string) *bench {
	b := newBench(t)
	b.Engine = filepath.Join(b.home, "engine")
	// A child that another test starts meanwhile would keep the file busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	b.Expect(os.WriteFile(b.Engine, []byte("#!/bin/sh\n"+script), 0o755)).To(Succeed())
	return b
}

// apply plans, and starts to apply.
func (b *bench) apply(ctx context.Context) <-chan *Outcome {
	b.Expect(b.Plan(ctx, ample)).To(HaveField("Failed", false), b.text)
	ended := make(chan *Outcome, 1)
	go func() { ended <- must(b.Apply(ctx, ample)) }()
	return ended
}

func (b *bench) text() string { return string(b.log.Contents()) }

// expectNoProcess waits until no process has the pipe open for writing.
func (b *bench) expectNoProcess() {
	b.EventuallyWithOffset(1, func() (int, error) { return syscall.Read(b.alive, make([]byte, 1)) }).Should(BeZero())
}

func TestAConfigurationIsAppliedReadAndDestroyed(t *testing.T) {
	b, ctx := withTofu(t, `resource "terraform_data" "a" { input = "kept" }`), t.Context()
	name, version, err := b.Version(ctx)
	b.Expect(name+" "+version, err).To(MatchRegexp(`^tofu \d+\.\d+\.\d+$`))
	b.Expect(b.Init(ctx, ample)).To(HaveField("Failed", false), b.text)

	o := <-b.apply(ctx)
	b.Expect(o).To(And(HaveField("Failed", false), HaveField("Parallelism", DefaultParallelism)))
	b.Expect(o.In(Done)).To(ConsistOf(And(HaveField("Address", "terraform_data.a"), HaveField("Action", "create"))))
	b.Expect(must(b.ShowPlan(ctx)).ResourceChanges).To(HaveLen(1))
	b.Expect(must(b.ShowState(ctx)).Values.RootModule.Resources[0].AttributeValues).To(HaveKeyWithValue("output", "kept"))
	b.Expect(must(b.Destroy(ctx, ample)).In(Done)).To(ConsistOf(HaveField("Action", "delete")))
}

func TestAPlanSaysWhetherItIsEmpty(t *testing.T) {
	b, ctx := withTofu(t, `resource "terraform_data" "a" {}`), t.Context()
	b.Expect(b.Plan(ctx, ample)).To(And(HaveField("Failed", false), HaveField("PlansChanges", true)))
	b.Expect(b.Apply(ctx, ample)).To(HaveField("Failed", false))
	b.Expect(b.Plan(ctx, ample)).To(And(HaveField("Failed", false), HaveField("PlansChanges", false)))

	b.Expect(os.WriteFile(filepath.Join(b.Dir, "outputs.tf"), []byte(`output "a" { value = 1 }`), 0o644)).To(Succeed())
	b.Expect(b.Plan(ctx, ample)).To(And(HaveField("Failed", false), HaveField("PlansChanges", true)), "an output alone")
}

func TestACrashIsNoPlanWithChanges(t *testing.T) {
	b := withScript(t, "echo 'panic: out of range'; exit 2")
	b.Expect(b.Plan(t.Context(), ample)).To(And(HaveField("Failed", true), HaveField("PlansChanges", false)))
}

func TestInitNamesTheLineThatIsWrong(t *testing.T) {
	b := withTofu(t, "\nresource \"terraform_data\" {}\n")
	b.Expect(must(b.Init(t.Context(), ample)).Errors).To(ContainElement(And(
		HaveField("Summary", "Missing name for resource"), HaveField("File", "main.tf"), HaveField("Line", 2))))
}

func TestAHeldErrorComesOutAfterOneInterrupt(t *testing.T) {
	b := withTofu(t, hang+`resource "terraform_data" "broken" {
  provisioner "local-exec" { command = "exit 3" }
}`)
	ended := b.apply(t.Context())
	b.Eventually(b.text).Should(And(ContainSubstring("now-2"), ContainSubstring("errored")))
	b.Eventually(b.operations.Load).Should(BeEquivalentTo(1))
	b.Expect(b.text()).NotTo(ContainSubstring("exit status 3"))

	b.idle.Store(true)
	var o *Outcome
	b.Eventually(ended).Should(Receive(&o))
	b.Expect(o.Stopped).To(Equal(Stalled))
	b.Expect(o.Errors).To(ConsistOf(HaveField("Detail", ContainSubstring("exit status 3"))), b.text)
	b.Expect(o.In(Errored)).To(ConsistOf(HaveField("Address", "terraform_data.broken")))
	b.Expect(o.In(Running)).To(ConsistOf(And(HaveField("Address", "terraform_data.hang"), HaveField("Output", ContainElement("now-2")))))
	b.Expect(b.operations.Load()).To(BeZero())
	b.expectNoProcess()
	b.Expect(must(b.ShowState(t.Context())).Values.RootModule.Resources).To(HaveLen(2), "the state was saved")
}

func TestWhereWaitingCostsMoneyTheFirstErrorEndsTheApply(t *testing.T) {
	b := withTofu(t, hang+`resource "terraform_data" "broken" {
  provisioner "local-exec" { command = "exit 7" }
}`)
	b.Policy = backend.Policy{FailFast: true}
	var o *Outcome
	b.Eventually(b.apply(t.Context())).Should(Receive(&o))
	b.Expect(o.Stopped).To(Equal(HeldError))
	b.Expect(o.Errors).To(ConsistOf(HaveField("Detail", ContainSubstring("exit status 7"))), b.text)
}

func TestOnlyACommandWithSomethingToSaveIsWaitedFor(t *testing.T) {
	g, simulated, hetzner := NewWithT(t), &Runner{Policy: backend.Policy{Disposable: true}}, &Runner{}
	g.Expect(simulated.grace(Stalled, "destroy", false)).To(BeZero())
	g.Expect(simulated.grace(Stalled, "destroy", true)).NotTo(BeZero(), "its errors are yet to be printed")
	g.Expect(simulated.grace(Stalled, "apply", false)).NotTo(BeZero(), "the destroy needs its state")
	g.Expect(simulated.grace(Cancelled, "apply", false)).To(BeZero())
	g.Expect(simulated.grace(Cancelled, "apply", true)).NotTo(BeZero(), "a cause that was seen must not be lost")
	g.Expect(hetzner.grace(Deadline, "destroy", false)).NotTo(BeZero())
}

func TestACancelledApplyLeavesNoProcess(t *testing.T) {
	b := withTofu(t, hang)
	ctx, cancel := context.WithCancel(t.Context())
	ended := b.apply(ctx)
	b.Eventually(b.text).Should(ContainSubstring("now-2"))
	cancel()
	b.Eventually(ended).Should(Receive(And(HaveField("Stopped", Cancelled), HaveField("Errors", BeEmpty()))))
	b.expectNoProcess()
}

func TestAnEngineThatIgnoresTheInterruptIsKilled(t *testing.T) {
	b := withScript(t, "trap '' INT; exec 9>alive; echo up; sleep 600")
	p := must(b.start(nil))
	up := make(chan string, 1)
	p.read(maxEvents, func(line string) { up <- line })
	b.Eventually(up).Should(Receive())
	p.interrupt(10 * time.Millisecond)
	b.Expect(p.err).To(MatchError(MatchRegexp("signal: killed|exit status 137")))
	b.expectNoProcess()
}

func TestAnIdleWorldDoesNotStopACommandThatHasNoOperation(t *testing.T) {
	b := withScript(t, "sleep 0.3")
	b.idle.Store(true)
	b.Expect(b.Plan(t.Context(), ample)).To(HaveField("Failed", false))
}

func TestTheEngineGetsTheWorldsEnvironmentAndNoOther(t *testing.T) {
	b := withScript(t, "env")
	b.Env = []string{"EXTRA=1"}
	variables := func() []string {
		return slices.DeleteFunc(must(b.output(t.Context(), "version")), func(line string) bool {
			name, _, _ := strings.Cut(line, "=")
			return slices.Contains([]string{"PATH", "HOME", "PWD", "SHLVL", "_"}, name)
		})
	}
	always := []string{"EXTRA=1", "TF_IN_AUTOMATION=1", "CHECKPOINT_DISABLE=1"}
	b.Expect(variables()).To(ConsistOf(always))
	b.Expect(b.Version(t.Context())).Error().To(MatchError(ContainSubstring("neither OpenTofu nor Terraform")))
}

func TestAWarningDoesNotSpoilAQuery(t *testing.T) {
	b := withScript(t, `echo Warning >&2; echo '{"format_version":"1.0","terraform_version":"1.2.3"}'`)
	b.Expect(b.ShowState(t.Context())).To(HaveField("TerraformVersion", "1.2.3"))
}

func TestADeadlineBeforeTheEngineHasStartedStillInterruptsIt(t *testing.T) {
	b := withTofu(t, hang)
	b.Expect(b.Plan(t.Context(), ample)).To(HaveField("Failed", false))
	b.Expect(b.Apply(t.Context(), 0)).To(And(HaveField("Stopped", Deadline), HaveField("Failed", true)))
	b.Expect(b.text()).To(ContainSubstring("Interrupt received"))
	b.expectNoProcess()
}

func TestWhatAProvisionerLeftRunningEndsWithTheCommand(t *testing.T) {
	b := withTofu(t, `resource "terraform_data" "daemon" {
  provisioner "local-exec" { command = "exec 9>alive; sleep 150 >/dev/null 2>&1 &" }
}`)
	b.Expect(<-b.apply(t.Context())).To(HaveField("Failed", false))
	b.expectNoProcess()
}

func TestLinesOfBothStreamsKeepTheirOrder(t *testing.T) {
	b := withScript(t, `i=0; while [ $((i += 1)) -le 500 ]; do echo out; echo err >&2; done`)
	b.Expect(b.output(t.Context(), "init")).To(Equal(slices.Repeat([]string{"out", "err"}, 500)))
}
