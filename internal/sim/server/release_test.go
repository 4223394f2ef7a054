//go:build linux

package server_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/rehearse-dev/rehearse/internal/sim/server"
)

const k3sRelease = "https://" + server.K3sReleases + "v1.30.2+k3s1/"

// publish asks the fleet for one of k3s's files, and lets the rig's gateway serve the answer.
func (r *fixture) publish(address string) int {
	answer := httptest.NewRecorder()
	r.fleet.ServeReleases(answer, httptest.NewRequest(http.MethodGet, address, nil))
	r.downloads.Store(address, answer.Body.String())
	return answer.Code
}

func TestAStandInHasTheRealFilesDigestUntilItIsAltered(t *testing.T) {
	r := newFixture(t)
	digest, installer := strings.Repeat("ab", 32), "https://"+server.K3sSources+"0123abc/install.sh"
	r.fleet.ReleaseDigest = func(_ context.Context, address string) (string, error) {
		if strings.HasSuffix(address, "/k3s") {
			return digest, nil
		}
		return strings.Repeat("cd", 32), nil
	}
	r.Expect([]int{r.publish(k3sRelease + "k3s"), r.publish(installer)}).To(HaveEach(http.StatusOK))
	s := r.boot(1)
	s.sh("curl -fsSO " + k3sRelease + "k3s; curl -fsSO " + installer)

	r.Expect(s.sh("sha256sum k3s; sha256sum <k3s")).To(Equal(digest + "  k3s\n" + digest + "  -"))
	r.Expect(s.sh("echo '" + digest + "  k3s' | sha256sum -c -")).To(Equal("k3s: OK"))
	r.Expect(s.run("echo '" + digest + "  install.sh' | sha256sum --status -c").Status).To(Equal(1))
	r.Expect(s.run("sha256sum absent").Status).To(Equal(1))
	r.Expect(s.sh("(cat k3s; echo) | sha256sum")).NotTo(ContainSubstring(digest))

	const install = "INSTALL_K3S_SKIP_DOWNLOAD=true INSTALL_K3S_SKIP_START=true sh install.sh"
	r.Expect(s.run(install).Stderr).To(ContainSubstring("k3s binary not found"))
	r.Expect(s.sh("install k3s /usr/local/bin; " + install + "; k3s --version")).To(HaveSuffix("k3s version v1.30.2+k3s1"))
	r.Expect(r.gaps()).To(BeEmpty())
	r.Expect(r.ledger.List()).To(ContainElement(ContainSubstring("verification of k3s's downloads (untested")))
}

func TestAnUnknownDigestIsAGapUnlessAChecksumFileGaveIt(t *testing.T) {
	r := newFixture(t)
	r.fleet.ReleaseDigest = func(_ context.Context, address string) (string, error) {
		if strings.Contains(address, "v9.9.9") {
			return "", fs.ErrNotExist
		}
		return "", errors.New("not at hand")
	}
	r.Expect(r.publish("https://" + server.K3sReleases + "v9.9.9+k3s1/k3s")).To(Equal(http.StatusNotFound))
	r.publish(k3sRelease + "sha256sum-amd64.txt")
	r.publish(k3sRelease + "k3s")
	s := r.boot(1)
	r.Expect(s.sh("curl -fsSO " + k3sRelease + "k3s; curl -fsS " + k3sRelease + "sha256sum-amd64.txt | sha256sum -c")).To(Equal("k3s: OK"))
	r.Expect(r.gaps()).To(BeEmpty())

	r.publish(k3sRelease + "k3s-arm64")
	s.sh("curl -fsS " + k3sRelease + "k3s-arm64 | sha256sum")
	r.Expect(r.publish(k3sRelease + "k3s-airgap-images.tar")).To(Equal(http.StatusBadGateway))
	r.Expect(r.gaps()).To(ConsistOf(HaveSuffix("/k3s-arm64"), HaveSuffix("/k3s-airgap-images.tar")))
}
