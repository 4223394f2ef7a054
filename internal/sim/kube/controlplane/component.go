package controlplane

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/host/jail"
)

// The files in Options.Dir.
const (
	caFile         = "ca.crt"
	servingCert    = "serving.crt"
	servingKey     = "serving.key"
	signingKey     = "service-account.key"
	kubeconfigFile = "admin.kubeconfig"
	schedulerFile  = "scheduler.yaml"
)

// never is a period longer than any run.
const never = "8760h"

func (p *Plane) apiServerFlags() []string {
	return []string{
		"--etcd-servers=" + p.etcd.url.String(),
		"--bind-address=0.0.0.0",
		"--secure-port=6443",
		"--cert-dir=" + p.opts.Dir,
		"--tls-cert-file=" + p.path(servingCert),
		"--tls-private-key-file=" + p.path(servingKey),
		"--client-ca-file=" + p.path(caFile),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + p.path(signingKey),
		"--service-account-signing-key-file=" + p.path(signingKey),
		"--service-cluster-ip-range=10.43.0.0/16",
		"--allow-privileged=true",
		"--kubelet-preferred-address-types=InternalIP,ExternalIP",
		// A jail has no default route from which to guess an address.
		"--advertise-address=10.43.0.1",
		"--endpoint-reconciler-type=none",
		// Pods serve no requests here, so a call to a webhook could only time out.
		"--disable-admission-plugins=MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
		// The rest saves time and memory, and keeps an idle server asleep.
		"--watch-cache=false",
		"--enable-priority-and-fairness=false",
		"--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0",
		"--profiling=false",
		"--etcd-compaction-interval=0",
		"--etcd-count-metric-poll-period=0",
		"--etcd-db-metric-poll-interval=0",
		"--etcd-healthcheck-timeout=1m",
		"--etcd-readycheck-timeout=1m",
		"--feature-gates=APIServerIdentity=false",
	}
}

func (p *Plane) controllerManagerFlags() []string {
	controllers := []string{
		"deployment", "replicaset", "daemonset", "statefulset", "job", "ttl-after-finished",
		"namespace", "serviceaccount", "serviceaccount-token", "garbage-collector",
		"node-lifecycle", "taint-eviction", "endpointslice",
		"persistentvolume-binder", "persistentvolume-protection", "persistentvolumeclaim-protection",
	}
	return []string{
		"--kubeconfig=" + p.path(kubeconfigFile),
		"--controllers=" + strings.Join(controllers, "-controller,") + "-controller",
		"--service-account-private-key-file=" + p.path(signingKey),
		"--root-ca-file=" + p.path(caFile),
		"--flex-volume-plugin-dir=" + p.path("volume-plugins"),
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
		// Missed heartbeats are ignored, so an overloaded machine cannot make a node NotReady. Taints still follow a
		// node's conditions at once.
		"--node-monitor-period=" + never,
		"--node-monitor-grace-period=" + never,
		"--node-startup-grace-period=" + never,
	}
}

func (p *Plane) schedulerFlags() []string {
	return []string{"--config=" + p.path(schedulerFile), "--secure-port=0"}
}

func (p *Plane) schedulerConfig() []byte {
	return fmt.Appendf(nil, `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 1000, burst: 2000}
leaderElection: {leaderElect: false}
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 1
`, p.path(kubeconfigFile))
}

func (p *Plane) logPath(component string) string {
	return filepath.Join(p.opts.LogDir, component+".log")
}

// startComponent starts a component, which runs until the plane is closed. If it exits earlier, the plane stops.
func (p *Plane) startComponent(component string, flags []string) error {
	log, err := os.Create(p.logPath(component))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := p.opts.Jail.Command(append([]string{p.opts.Tools.Path(component)}, flags...)...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.Env = append(cmd.Env, "GOGC=200") // at the default, a fifth of their work is garbage collection
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start %s: %w", component, err)
	}
	pid := cmd.Process.Pid
	wanted, stop := context.WithCancel(p.lifetime)
	if p.opts.Clock != nil {
		runnable := jail.Runnable(pid)
		p.opts.Clock.Watch(func() bool { return wanted.Err() == nil && runnable() })
	}
	ended := make(chan struct{})
	p.components[component] = &process{flags: flags, stop: func() { stop(); <-ended }}
	p.tasks.Go(func() {
		defer close(ended)
		defer stop()
		stopKill := context.AfterFunc(wanted, func() { jail.Kill(pid) })
		if err := cmd.Wait(); stopKill() {
			p.cancel(&exitError{component: component, err: err, log: p.logPath(component)})
		}
	})
	return nil
}

// process is a component that was started. stop is nil while it is suspended.
type process struct {
	flags []string
	stop  func()
}

// Suspend ends a component, or starts it again, unless that is done already.
func (p *Plane) Suspend(component string, suspended bool) error {
	p.suspending.Lock()
	defer p.suspending.Unlock()
	switch c := p.components[component]; {
	case suspended && c.stop != nil:
		c.stop()
		c.stop = nil
	case !suspended && c.stop == nil && p.lifetime.Err() == nil:
		return p.startComponent(component, c.flags)
	}
	return nil
}

// exitError is a component that ended while it was needed.
type exitError struct {
	component string
	err       error
	log       string
}

func (e *exitError) Error() string {
	text, _ := os.ReadFile(e.log) // without it, the message still names the file
	all := strings.TrimSpace(string(text))
	last := all[strings.LastIndex(all, "\n")+1:]
	return fmt.Sprintf("%s ended (%v); %s ends with: %s", e.component, e.err, e.log, last)
}

func (e *exitError) Unwrap() error { return e.err }
