//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"sync"

	"github.com/rehearse-dev/rehearse/internal/sim/kube/k3s"
)

var errStopped = errors.New("the unit was stopped")

// service supervises k3s as systemd does, with Type=notify and Restart=always.
// A start that failed is tried again only when something has changed, since the
// same inputs would give the same error.
type service struct {
	cancel context.CancelFunc
	done   chan struct{}
	// retry asks a service that has failed to look at its inputs again.
	retry chan *startJob
	// successor waits for the restart that ended this service, if there was one. The unit's jobs lock guards it.
	successor startWaiter

	mu      sync.Mutex
	current *startJob
}

// startJob is one attempt to start a unit.
type startJob struct {
	ended chan struct{}
	once  sync.Once
	err   error
}

func newStartJob() *startJob { return &startJob{ended: make(chan struct{})} }

func (a *startJob) end(err error) {
	a.once.Do(func() {
		a.err = err
		close(a.ended)
	})
}

// supervise starts a k3s unit unless it is running, and returns a wait for its start job.
func (s *Server) supervise(u *unit) startWaiter {
	s.mu.Lock()
	svc, b := u.service, s.boot
	fresh := svc == nil
	var ctx context.Context
	if fresh {
		svc = &service{done: make(chan struct{}), retry: make(chan *startJob, 1), current: newStartJob()}
		ctx, svc.cancel = context.WithCancel(b.ctx)
		u.service, u.state = svc, activating
	}
	s.mu.Unlock()

	job := svc.job()
	if fresh {
		working := s.fleet.Clock.Busy()
		finish := func() {
			working()
			svc.cancel()
			s.mu.Lock()
			u.service, u.state = nil, inactive
			s.mu.Unlock()
			close(svc.done)
		}
		if !b.start(func() { defer finish(); s.keepRunning(ctx, u, svc, job, working) }) {
			finish()
		}
	}
	return func(ctx context.Context) error { return svc.await(ctx, u, job) }
}

// await waits for a start job, or for the restart that took it over.
func (svc *service) await(ctx context.Context, u *unit, job *startJob) error {
	select {
	case <-job.ended:
	case <-svc.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if isClosed(job.ended) {
		return job.err
	}
	u.jobs.Lock()
	successor := svc.successor
	u.jobs.Unlock()
	if successor == nil {
		return errStopped
	}
	return successor(ctx)
}

// job returns the start job under way, and asks for another after one that failed.
func (svc *service) job() *startJob {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if isClosed(svc.current.ended) && svc.current.err != nil {
		svc.current = newStartJob()
		svc.retry <- svc.current // the one before has ended, so it was taken
	}
	return svc.current
}

func (s *Server) keepRunning(ctx context.Context, u *unit, svc *service, job *startJob, launched func()) {
	cluster, kubeconfig, err := s.fleet.Cluster(ctx)
	if err != nil {
		s.fleet.fail(err)
		return
	}
	s.mu.Lock()
	s.cluster = cluster
	s.mu.Unlock()
	for {
		prepared, err := s.prepareK3s(ctx, u, launched)
		launch, _ := s.k3sUnit(u.name)
		cameUp := false
		if err == nil {
			cameUp, err = s.runK3s(ctx, u, cluster, kubeconfig, launch, prepared, func() { job.end(nil) })
		}
		if ctx.Err() != nil {
			return
		}
		changed := s.fleet.Clock.NextChange()
		fmt.Fprintf(u.journal, "%s: Main process exited, code=exited, status=1/FAILURE\n", u.name)
		job.end(err)
		svc.failed(err)
		if cameUp {
			s.awaitRestart(ctx, u)
		}
		for waiting := true; waiting; {
			select {
			case <-ctx.Done():
				return
			case <-changed:
				job, waiting = svc.takeJob(), false
			case job = <-svc.retry:
				if again, _ := s.k3sUnit(u.name); reflect.DeepEqual(again, launch) && !errors.Is(err, errCommand) {
					job.end(err)
				} else {
					waiting = false
				}
			}
		}
		launched = s.fleet.Clock.Busy()
	}
}

// awaitRestart lets RestartSec pass. A k3s that comes up and then fails changes the world at each start, so without
// this pause it would restart at once and for ever, and time would never jump.
func (s *Server) awaitRestart(ctx context.Context, u *unit) {
	defer s.fleet.Clock.Extra()() // Terraform does not run it
	systemd := s.fleet.Clock.Script("", nil)
	defer systemd.End()
	systemd.Sleep(ctx, s.unitFile(u.name).Duration("Service.RestartSec", restartDelay))
}

// failed records that a service that had started is down.
func (svc *service) failed(err error) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if isClosed(svc.current.ended) {
		svc.current = newStartJob()
		svc.current.end(err)
	}
}

// takeJob creates the start job of an automatic restart.
func (svc *service) takeJob() *startJob {
	svc.job()
	return <-svc.retry
}

// runK3s runs k3s once, until it exits or ctx ends. cameUp says that k3s had told systemd that it was ready.
func (s *Server) runK3s(ctx context.Context, u *unit, cluster *k3s.Cluster, kubeconfig []byte, launch k3s.Launch,
	launched, ready func()) (cameUp bool, err error) {
	s.fleet.mu.Lock()
	s.fleet.version = launch.Version
	s.fleet.mu.Unlock()
	launch.Journal = u.journal
	process := cluster.Start(launch)
	launched()
	defer process.Stop()
	defer s.setState(u, activating)

	for started := process.Ready(); ; started = nil {
		select {
		case <-started:
			for _, file := range append(process.Outputs(kubeconfig), unpackedPrograms(launch)...) {
				if err := s.host.WriteFile(file.Path, file.Content, file.Mode); err != nil {
					fmt.Fprintf(u.journal, "Failed to write %s: %v\n", file.Path, err)
				}
			}
			if err := s.runCommands(ctx, u, s.unitFile(u.name), "ExecStartPost"); err != nil {
				return true, err
			}
			s.setState(u, active)
			s.fleet.Clock.Changed()
			ready()
		case <-process.Exited():
			return isClosed(process.Ready()), errors.Join(errors.New("k3s exited"), process.Err())
		case <-ctx.Done():
			return isClosed(process.Ready()), ctx.Err()
		}
	}
}

// k3sUnit reads what a unit would start, and reports whether that is k3s or rke2.
func (s *Server) k3sUnit(name string) (k3s.Launch, bool) {
	file := s.unitFile(name)
	env, _ := file.Environment(s.host.ReadFile) // prepareK3s reports it
	launch := k3s.Launch{Env: env}
	var argv []string
	for _, command := range file.Commands("ExecStart", env) {
		argv = command.Argv
	}
	if len(argv) < 2 || argv[0] != k3sPath && argv[0] != rke2Path {
		return launch, false
	}
	launch.Role, launch.Args = k3s.Role(argv[1]), argv[2:]
	program, _ := s.host.ReadFile(argv[0])
	if match := installedVersion.FindSubmatch(program); match != nil {
		launch.Version = string(match[1])
	}
	launch.ReadFiles(s.host)
	m := s.machineSpec()
	launch.Machine = k3s.Machine{
		ID: m.ID, Hostname: s.host.Name, Arch: m.Arch, Cores: m.Cores, MemoryGB: m.MemoryGB, DiskGB: m.DiskGB,
		BootID: s.currentBoot().id, Interfaces: map[string]netip.Addr{},
	}
	for _, i := range s.interfaces() {
		launch.Machine.Interfaces[i.name] = i.addr
	}
	return launch, true
}
