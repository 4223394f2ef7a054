package diagnose_test

import (
	"testing"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/judge/check"
	"github.com/rehearse-dev/rehearse/internal/judge/diagnose"
	"github.com/rehearse-dev/rehearse/internal/judge/snapshot"
	"github.com/rehearse-dev/rehearse/internal/result"
)

// staysDown fails the reboot of the nth server of a cluster that had passed its checks.
func (w *world) staysDown(n int, host snapshot.Host, journal ...string) {
	w.Checks = []check.Result{{Check: result.Check{Name: result.SurvivesReboot, Status: result.Failed, Detail: "not Ready"}}}
	host.Name, host.Unit, host.Journal.Lines = w.Intent.Servers[n].Name, "k3s", journal
	w.Hosts = append(w.Hosts, host)
}

func TestFailedReboots(t *testing.T) {
	const noInterface = `level=fatal msg="unable to find interface eth1: route ip+net: no such network interface"`
	tell(t, []story{{
		name:       "the unit is not enabled",
		happens:    func(w *world) { w.staysDown(1, snapshot.Host{State: "inactive", Disabled: true}, noInterface) },
		signatures: are("node-down: after a reboot: k3s is not enabled"), says: are("After a reboot", "systemctl enable k3s"),
	}, {
		name: "an interface is missing, and an agent waits for that control plane",
		happens: func(w *world) {
			w.staysDown(0, snapshot.Host{State: "activating"}, noInterface)
			w.staysDown(1, snapshot.Host{State: "activating"}, `level=error msg="failed to get CA certs"`)
		},
		signatures: are("node-rejected: after a reboot: unable to find interface eth1: route ip+net: no such network interface"),
		says:       are("eth1", "ip link"),
	}, {
		name: "sshd does not come back",
		happens: func(w *world) {
			w.staysDown(1, snapshot.Host{Journal: snapshot.Text{Error: "connection refused"}})
			w.Last().SSHDFailures = []backend.SSHDFailure{{Server: w.Intent.Servers[1].Name, Words: "Bad option: EOF"}}
		},
		signatures: are("program-failed: sshd: Bad option: EOF"), says: are("After a reboot"),
	}, {
		name: "flannel moves to the public interface",
		happens: func(w *world) {
			w.allows("in", "tcp", "22")
			w.publicFlannel()
			w.Checks = []check.Result{{
				Check: result.Check{Name: result.SurvivesReboot, Status: result.Failed}, Gist: "no inbound rule for udp 8472",
			}}
		},
		signatures: are("unreachable: the pod network: no inbound rule for udp 8472"),
	}, {
		name:       "the server does not answer",
		happens:    func(w *world) { w.staysDown(1, snapshot.Host{Journal: snapshot.Text{Error: "connection refused"}}) },
		signatures: are("node-down: after a reboot: its server does not answer"),
	}})
}

func TestAK3sThatRestartsBehindAReadyNode(t *testing.T) {
	const failed = "k3s-agent.service: ExecStartPost=/bin/false failed, status=1"
	restarts := func(w *world) {
		w.Hosts = []snapshot.Host{{
			Name: w.Intent.Servers[1].Name, Unit: "k3s-agent", State: "activating", Journal: snapshot.Text{Lines: are(failed)},
		}}
	}
	tell(t, []story{{
		name: "in the apply",
		happens: func(w *world) {
			restarts(w)
			w.exits("agents", 1, 124, "Waiting for the k3s agent to start...")
		},
		signatures: are("node-rejected: k3s-agent.service: ExecStartPost=/bin/false failed, status=N"), says: are(failed),
	}, {
		name: "after a reboot",
		happens: func(w *world) {
			restarts(w)
			w.Checks = []check.Result{{Check: result.Check{Name: result.SurvivesReboot, Status: result.Failed}}}
		},
		signatures: are("node-rejected: after a reboot: k3s-agent.service: ExecStartPost=/bin/false failed, status=N"), says: are(failed),
	}})
}

func TestFailedSteps(t *testing.T) {
	tell(t, []story{{
		name: "a command fails",
		happens: func(w *world) {
			w.Checks = []check.Result{{Check: result.Check{Name: result.Apply, Status: result.Failed}}}
			w.Command = &diagnose.FailedCommand{Server: "a", Ending: "exits with status 3", Output: []string{"no"}}
		},
		signatures: are("script-failed: a step's command"), says: are("The command on a exits with status 3."),
	}, {
		name: "the only control plane is taken away",
		happens: func(w *world) {
			w.Checks = []check.Result{{Check: result.Check{Name: result.ControlPlanesReady, Status: result.Failed}}}
			w.Intent.Lost, w.Intent.Servers = w.Intent.Servers[:1], w.Intent.Servers[1:]
		},
		signatures: are("quorum-lost: too few control planes are left"), says: are("It takes 3 control planes"),
	}})
}
