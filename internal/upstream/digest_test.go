package upstream_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"

	"github.com/rehearse-dev/rehearse/internal/upstream"
)

const (
	k3sDownloads = "github.com/k3s-io/k3s/releases/download/"
	k3sInstaller = "raw.githubusercontent.com/k3s-io/k3s/2d0f82fa2f933cd227fe38e1482558ce4769f464/install.sh"
)

func TestDigestsComeFromTheRealFilesBeforeTheCatalogue(t *testing.T) {
	digest := strings.Repeat("ab", 32)
	w := open(t, "2026-08-08", online(t, routes{
		k3sDownloads + "v1.36.3+k3s1/sha256sum-arm64.txt": reply("%s  k3s-airgap.tar\n%s  k3s-arm64\n", strings.Repeat("0", 64), digest),
		k3sInstaller: reply("script"),
	}))
	for address, want := range map[string]string{
		k3sDownloads + "v1.36.3+k3s1/k3s-arm64": digest,
		k3sInstaller:                            fmt.Sprintf("%x", sha256.Sum256([]byte("script"))),
	} {
		got, err := w.ReleaseDigest(t.Context(), address)
		must(t, err)
		equal(t, got, want)
	}
	equal(t, w.Versions()["k3s"], "1.36.3+k3s1")
	_, err := w.ReleaseDigest(t.Context(), k3sDownloads+"v9.9.9+k3s1/k3s")
	equal(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestADigestIsNoWayToAnotherRepository(t *testing.T) {
	const rke2 = "raw.githubusercontent.com/rancher/rke2/"
	w := open(t, "2026-08-08", online(t, routes{
		rke2 + "v1/install.sh":         reply("script"),
		"raw.githubusercontent.com/o/": reply("another's"),
		"github.com/o/":                reply("another's"),
	}))
	digest, err := w.ReleaseDigest(t.Context(), rke2+"v1/install.sh")
	must(t, err)
	equal(t, digest, fmt.Sprintf("%x", sha256.Sum256([]byte("script"))))
	for _, address := range []string{
		rke2 + "../../o/r/main/install.sh", rke2 + "v1/install.sh?secret=/install.sh",
		k3sDownloads + "../../../../o/r/releases/download/v1.36.3+k3s1/k3s",
	} {
		if _, err := w.ReleaseDigest(t.Context(), address); !errors.Is(err, upstream.ErrUnavailable) {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestOfflineOnlyListedDigestsAreKnown(t *testing.T) {
	w := open(t, "2026-08-08", upstream.Options{})
	digest, err := w.ReleaseDigest(t.Context(), k3sInstaller)
	must(t, err)
	equal(t, len(digest), 64)
	_, err = w.ReleaseDigest(t.Context(), k3sDownloads+"v1.30.2+k3s1/k3s")
	equal(t, errors.Is(err, upstream.ErrUnavailable), true)
}

func TestADiskImageOnAnyMirrorIsAStandIn(t *testing.T) {
	w := open(t, "2023-03-06", upstream.Options{})
	w.get("https://mirror.example/os.qcow2")
	w.standsIn("url https://mirror.example/os.qcow2 (a made-up disk image)")
}
