//go:build linux

package server_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rehearse-dev/rehearse/internal/sim/clock"
)

const install = "curl -sfL https://get.k3s.io | INSTALL_K3S_SKIP_START=true "

func TestSystemctlKeepsTheStateOfUnits(t *testing.T) {
	r := newFixture(t)
	s := r.boot(1)
	const state = "; systemctl is-active iscsid; systemctl is-enabled iscsid"
	r.Expect(s.run(":" + state)).To(Equal(commandResult{Stdout: "inactive\ndisabled\n", Status: 1}))
	r.Expect(s.run("systemctl enable --now iscsid" + state)).To(Equal(commandResult{Stdout: "active\nenabled\n"}))
	r.Expect(s.run("systemctl stop iscsid.service; systemctl is-active --quiet iscsid")).To(Equal(commandResult{Status: 3}))

	s.Boots++
	r.fleet.Sync(s.Machine)
	r.Expect(s.sh("systemctl is-active iscsid; systemctl is-system-running")).To(Equal("active\nrunning"))
	r.Expect(r.ledger.Entries()).To(BeEmpty())
}

func TestWhatSystemctlDoesNotKnowIsAGap(t *testing.T) {
	r := newFixture(t)
	s := r.boot(1)
	r.Expect(s.run("systemctl is-active k3s-agent").Status).To(Equal(3))
	r.Expect(r.gaps()).To(BeEmpty())
	r.Expect(s.run("systemctl is-active chronicle").Status).To(Equal(3))
	r.Expect(s.run("systemctl list-timers").Status).NotTo(BeZero())
	r.Expect(r.gaps()).To(ConsistOf("chronicle.service", ContainSubstring("list-timers")))
}

func TestOnlyAUnitThatMayBeInTheImageIsAGap(t *testing.T) {
	r := newFixture(t)
	s := r.boot(1)
	r.Expect(s.run("systemctl start k3s")).To(And(HaveField("Status", 5), HaveField("Stderr", ContainSubstring("k3s.service not found"))))
	r.Expect(r.gaps()).To(BeEmpty(), "k3s was never installed, which is the script's fault")

	r.Expect(s.run("systemctl start exotic").Status).To(Equal(5))
	r.Expect(r.ledger.List()).To(ConsistOf("feature exotic.service: not simulated"))
}

func TestTheInstallerLeavesAnEnabledUnitThatIsNotStarted(t *testing.T) {
	r := newFixture(t)
	s := r.boot(1)
	s.sh(install + "INSTALL_K3S_EXEC='server --node-label \"a=b c\"' sh -")
	r.Expect(s.run("k3s --version; systemctl is-enabled k3s; systemctl is-active k3s; test -e /etc/rancher/k3s/k3s.yaml")).
		To(Equal(commandResult{Stdout: "k3s version " + stableK3s + "\nenabled\ninactive\n", Status: 1}))
	r.Expect(s.sh("systemctl cat k3s")).To(ContainSubstring("k3s server --node-label 'a=b c'"))

	agent := r.boot(2)
	agent.sh(install + "INSTALL_K3S_VERSION=v1.29.6+k3s1 K3S_URL=https://10.0.0.1:6443 sh -")
	r.Expect(agent.sh("k3s -v; systemctl is-enabled k3s-agent; cat /etc/systemd/system/k3s-agent.service.env")).
		To(Equal("k3s version v1.29.6+k3s1\nenabled\nK3S_URL=https://10.0.0.1:6443"))
}

func TestTheInstallerListsTheVariablesThatItIgnores(t *testing.T) {
	r := newFixture(t)
	r.boot(1).sh(install + "INSTALL_K3S_BIN_DIR=/usr/local/bin INSTALL_K3S_SKIP_SELINUX_RPM=true INSTALL_K3S_VERSON=1 sh -")
	r.Expect(r.ledger.List()).To(ConsistOf("feature INSTALL_K3S_VERSON (not checked)"))
}

func TestTheInstallerTellsABadVersionFromAChannelThatWeLack(t *testing.T) {
	r := newFixture(t)
	s := r.boot(1)
	r.Expect(s.run(install + "INSTALL_K3S_VERSION=1.29 sh -").Status).To(Equal(1))
	r.Expect(r.gaps()).To(BeEmpty())
	r.Expect(s.run(install + "INSTALL_K3S_CHANNEL=testing sh -").Status).To(Equal(1))
	r.Expect(r.gaps()).To(ConsistOf(ContainSubstring("channel testing")))
}

// One test holds all that needs a control plane.
func TestK3sRunsAsAUnit(t *testing.T) {
	r := newFixture(t)
	first, agent := r.boot(1), r.boot(2)
	const configure = "mkdir -p /etc/rancher/k3s; cat >/etc/rancher/k3s/config.yaml <<EOF\n"
	const common = "token: secret\nkubelet-arg: [cloud-provider=external]\n"
	first.sh(install + "sh -s - server\n" + configure + common +
		"cluster-init: true\ndisable-cloud-controller: true\ndisable: [coredns, local-storage, metrics-server, traefik]\nEOF")
	r.Expect(first.sh("systemctl start k3s; systemctl is-active k3s; kubectl get --raw /readyz")).To(Equal("active\nok"))

	t.Log("Restarts that overlap all succeed, and leave k3s running.")
	const restarts = "for i in {1..4}; do systemctl restart k3s || echo failed & done; wait; systemctl is-active k3s\n"
	r.Expect(first.run(strings.Repeat(restarts, 3))).To(Equal(commandResult{Stdout: strings.Repeat("active\n", 3)}))

	t.Log("A server's kubectl has no API while its k3s is stopped.")
	r.Expect(first.run("systemctl stop k3s; kubectl get --raw /readyz").Stderr).To(ContainSubstring("refused"))
	r.Expect(first.sh("systemctl start k3s; kubectl get --raw /readyz")).To(Equal("ok"))

	t.Log("A start that fails says why, and works once its cause is gone.")
	const joining = common + "server: https://10.0.0.1:6443\n"
	agent.sh(install + "sh -s - agent\n" + configure + joining + "node-label: [node-role.kubernetes.io/worker=true]\nEOF")
	r.Expect(agent.run("systemctl start k3s-agent").Stderr).To(ContainSubstring("Job for k3s-agent.service failed"))
	r.Expect(agent.sh("journalctl -u k3s-agent")).To(ContainSubstring("node-role.kubernetes.io/worker"))
	agent.sh("systemctl stop k3s-agent\n" + configure + joining + "EOF")

	t.Log("A drop-in's command runs before k3s, and can keep it from starting.")
	first.sh(define("k3s.service.d/pre.conf", "[Service]\nExecStartPre=sleep 1m\nExecStartPre=test -e /var/go"))
	r.Expect(first.run("systemctl restart k3s").Status).To(Equal(1))
	first.sh("touch /var/go; systemctl start k3s")

	t.Log("A k3s that comes up and then fails is started again, each time after RestartSec.")
	first.sh("rm /etc/systemd/system/k3s.service.d/pre.conf; echo 'echo >>/var/starts; test $(wc -l </var/starts) = 7' >/var/post\n" +
		define("k3s.service.d/post.conf", "[Service]\nExecStartPost=bash /var/post"))
	failedAt := r.clock.Now()
	first.sh("! systemctl restart k3s && until systemctl is-active k3s; do sleep 1; done")
	r.Expect(r.clock.Now().Sub(failedAt)).To(BeNumerically(">=", 6*5*time.Second))

	t.Log("A stop cancels a start that is under way.")
	state := func() string { return agent.run("systemctl is-active k3s-agent").Stdout }
	starting := agent.start("systemctl start k3s-agent")
	r.Eventually(state).Should(Equal("activating\n"))
	agent.sh("systemctl stop k3s-agent")
	r.Eventually(starting).Should(Receive(Equal(commandResult{Stderr: "Job for k3s-agent.service canceled.\n", Status: 1})))

	t.Log("An agent's start outlasts a restart and waits for its node to be initialised. The world goes idle meanwhile.")
	starting = agent.start("systemctl start k3s-agent")
	r.Eventually(state).Should(Equal("activating\n"))
	agent.sh("systemctl restart --no-block k3s-agent")
	r.clock.Drive(clock.Driver{Operations: make([]string, 1), Deadline: time.Now().Add(100 * time.Hour)})
	r.Eventually(r.clock.Idle).Should(BeTrue())
	r.Expect(starting).NotTo(Receive())
	r.Expect(state()).To(Equal("activating\n"))

	t.Log("A wait that cannot succeed ends with kubectl's own error.")
	r.clock.Drive(clock.Driver{Operations: make([]string, 2), Deadline: time.Now().Add(100 * time.Hour)})
	r.Expect(first.run("kubectl wait --for=condition=Never node/node-1 --timeout=3600s")).
		To(And(HaveField("Status", 1), HaveField("Stderr", ContainSubstring("timed out waiting"))))

	first.sh("kubectl taint node node-2 node.cloudprovider.kubernetes.io/uninitialized-")
	r.Eventually(starting).Should(Receive(Equal(commandResult{})))
	r.Expect(r.fleet.K3sVersionInUse()).To(Equal(stableK3s))
}
