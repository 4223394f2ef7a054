//go:build linux

package server_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rehearse-dev/rehearse/internal/sim/cloud"
	"github.com/rehearse-dev/rehearse/internal/sim/server"
)

func TestRKE2sInstallerVerifiesItsArchiveAndEnablesNothing(t *testing.T) {
	r := newFixture(t)
	const installer = "https://" + server.RKE2Sources + "0123abc/install.sh"
	const release = "https://" + server.RKE2Releases + "v1.32.5+rke2r1/"
	const archive = "rke2.linux-amd64.tar.gz"
	r.fleet.ReleaseDigest = func(_ context.Context, address string) (string, error) {
		return fmt.Sprintf("%064d", len(address)), nil
	}
	for _, address := range []string{installer, release + "sha256sum-amd64.txt", release + archive} {
		r.publish(address)
	}
	s := r.boot(1)
	s.sh("curl -fsSO " + installer + "; curl -fsSO " + release + archive)

	altered := s.run("echo 00 " + archive + " >sha256sum-amd64.txt; INSTALL_RKE2_ARTIFACT_PATH=$PWD sh install.sh")
	r.Expect(altered).To(And(HaveField("Status", 1), HaveField("Stderr", ContainSubstring("sha256 does not match"))))

	s.sh("INSTALL_RKE2_VERSION=v1.32.5+rke2r1 INSTALL_RKE2_METHOD=rpm sh install.sh")
	r.Expect(s.run("/opt/rke2/bin/rke2 -v; systemctl is-enabled rke2-server; systemctl is-active rke2-agent").Stdout).
		To(Equal("rke2 version v1.32.5+rke2r1\ndisabled\ninactive\n"))
	r.Expect(r.gaps()).To(BeEmpty())
	r.Expect(r.ledger.List()).To(ContainElement("feature INSTALL_RKE2_METHOD (not checked)"))
}

func TestASnapshotHasTheSELinuxPolicyThatItWasBuiltFor(t *testing.T) {
	r := newFixture(t)
	const has = `for d in k3s rke2; do
		rpm -q --quiet $d-selinux && echo $d package
		test -s /usr/share/selinux/packages/$d.pp && echo $d file
		semodule -l | grep -x $d || true
	done`
	for id, policy := range []string{"k3s", "rke2"} {
		s := r.boot(byte(id+1), func(m *cloud.Machine) { m.Policy = policy })
		r.Expect(s.sh(has)).To(Equal(policy + " package\n" + policy + " file\n" + policy))
	}
	r.Expect(r.gaps()).To(BeEmpty())
}
