package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/rehearse-dev/rehearse/internal/host/scratch"
	"github.com/rehearse-dev/rehearse/internal/host/toolchain"
	"github.com/rehearse-dev/rehearse/internal/redact"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
)

// The folders of a run's scratch space.
const (
	workDir    = "work"
	worldDir   = "world"
	logsDir    = "logs"
	privateDir = "private"
	mirrorDir  = "mirror"
)

// maxScratch is how much a run may write there.
const maxScratch = 4 << 30

// run is one run of a trial. It holds what every step uses; what a step finds, it returns.
type run struct {
	*Trial
	timeline *timeline
	secrets  *redact.Redactor
	ledger   *standin.Ledger
	scratch  *scratch.Dir
	// dir is the result's folder.
	dir string
	// abandons is true once a removed block of the user's has left something for no destroy to remove.
	abandons bool
}

// Run runs the trial and writes its result folder. An error with a result says
// that the folder could not be written, and where the result is instead.
// progress may be nil.
func (t *Trial) Run(ctx context.Context, progress Progress) (*result.Result, error) {
	return t.RunAndVisit(ctx, progress, nil)
}

// RunAndVisit is Run, with a call of visit between the checks and the destroy.
// Where ctx ends during the visit, the run still ends in order.
func (t *Trial) RunAndVisit(ctx context.Context, progress Progress, visit func(context.Context, *Live)) (_ *result.Result, err error) {
	if progress == nil {
		progress = silent{}
	}
	r := &run{Trial: t, secrets: t.redactor(), ledger: &standin.Ledger{}}
	r.timeline = &timeline{Progress: maskedProgress{progress, r.secrets}, started: time.Now()}
	if r.dir, err = r.nameResultDir(); err != nil {
		return nil, err
	}
	if r.scratch, err = scratch.New(workDir, worldDir, logsDir, privateDir, mirrorDir); err != nil {
		return nil, err
	}
	defer func() {
		if err := r.scratch.Remove(); err != nil {
			r.timeline.Note("Could not remove the run's temporary folder: " + err.Error())
		}
	}()

	f := r.perform(ctx, visit)
	if r.policy.Sandboxed && len(f.errs) == 0 {
		if _, whole := toolchain.Sandbox().Find(r.settings.Cache); !whole {
			f.addCause(errors.New("the tools in the cache were removed or damaged meanwhile; the next run installs them again"), false)
		}
	}
	if err := f.usageError(r.secrets); err != nil {
		return nil, err
	}
	res := r.result(f)
	return res, r.store(res, f)
}

// perform takes a run's steps in order, from an empty world to an empty world.
func (r *run) perform(ctx context.Context, visit func(context.Context, *Live)) (f findings) {
	ctx, stopWatching := r.watchDisk(ctx)
	w, err := r.setUp(ctx)
	defer func() { f.notes = w.close(ctx) }() // also after a panic, since servers may cost money
	defer stopWatching(&f)                    // before the clean-up, which makes room
	f.setup = w.found
	if f.addError(err) {
		f.interrupted = ctx.Err() != nil
		return f
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(w.world.Access().TimeLimit, math.MaxInt64))
	defer cancel()

	f.cluster, err = w.applyStages(limited)
	if !f.addError(err) {
		f.snapshot, err = w.inspect(limited, f.cluster)
		f.addError(err)
	}
	if err == nil && limited.Err() == nil && f.cluster.isComplete() {
		if f.replan, err = w.planAgain(limited, f.cluster); !f.addError(err) && limited.Err() == nil {
			f.addError(w.reboot(limited, &f))
		}
	}
	if f.interrupted = ctx.Err() != nil; !f.interrupted && limited.Err() != nil {
		f.addCause(errors.New("the run reached its time limit; --max-time raises it"), true)
	}
	f.addCause(w.world.Err(), !r.policy.RealServers)

	if !f.interrupted && f.cluster.applied != nil {
		f.announced = r.announce(f)
		if visit != nil {
			r.timeline.begin("visit")
			visit(limited, w.live(r.result(f), f))
			ctx = context.WithoutCancel(ctx)
		}
	}

	// What costs money is destroyed whoever asks us to stop. A disposable world is simply dropped then.
	if !r.policy.Disposable {
		ctx = context.WithoutCancel(ctx)
	}
	if !r.policy.Disposable || !f.interrupted && len(f.errs) == 0 && !w.needsUnsupported() {
		f.destroy, err = w.destroy(ctx, f.cluster)
		f.addError(err)
		f.interrupted = f.interrupted || ctx.Err() != nil
	}
	f.addCause(w.world.Err(), !r.policy.RealServers)
	return f
}

// watchDisk watches the scratch space until stop is called, which records what was wrong with it. A disposable run
// ends at once when it has no room. To end any other would free nothing, and waste servers that are paid for.
func (r *run) watchDisk(ctx context.Context) (_ context.Context, stop func(*findings)) {
	watched, cancel := context.WithCancel(ctx)
	noRoom := make(chan error, 1)
	go func() {
		if noRoom <- r.scratch.Watch(watched, maxScratch); r.policy.Disposable {
			cancel()
		}
	}()
	return watched, func(f *findings) {
		cancel()
		if err := <-noRoom; err != nil && ctx.Err() == nil {
			f.interrupted = false
			f.addCause(err, r.policy.Disposable)
		}
	}
}

// announce names a failure before the destroy, which can take as long as all the rest, and returns its causes.
func (r *run) announce(f findings) []result.Cause {
	r.learnSecrets()
	res := r.result(f)
	if res.Verdict != result.Fail {
		return nil
	}
	r.timeline.Note(fmt.Sprintf("Failed with %s: %s", res.Cause.ID, res.Cause.Summary))
	return res.Causes()
}
