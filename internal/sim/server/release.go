//go:build linux

package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rehearse-dev/rehearse/internal/distribution"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/sim/server/shell"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

// The addresses under which ServeReleases answers.
const (
	K3sSources   = "raw.githubusercontent.com/k3s-io/k3s/"
	K3sReleases  = "github.com/k3s-io/k3s/releases/download/"
	RKE2Sources  = "raw.githubusercontent.com/rancher/rke2/"
	RKE2Releases = "github.com/rancher/rke2/releases/download/"
)

// binaryByChecksumFile gives the download that each of a release's checksum files lists.
var binaryByChecksumFile = map[distribution.Distribution]map[string]string{
	distribution.K3s: {"sha256sum-amd64.txt": "k3s", "sha256sum-arm64.txt": "k3s-arm64"},
	distribution.RKE2: {
		"sha256sum-amd64.txt": "rke2.linux-amd64.tar.gz", "sha256sum-arm64.txt": "rke2.linux-arm64.tar.gz",
	},
}

// digests lets a stand-in pass for the real file where a script checks its SHA-256.
type digests struct {
	mu sync.Mutex
	// real maps a stand-in's digest to the real file's.
	real map[string]string
	// published says, for each address whose real digest is not known, whether a
	// checksum file has given the stand-in's instead.
	published map[string]bool
	// of is the distribution whose files were asked for.
	of distribution.Distribution
}

// ServeReleases answers with stand-ins for the install scripts, programs and checksum files of k3s and rke2.
func (f *Fleet) ServeReleases(w http.ResponseWriter, r *http.Request) {
	host, _, _ := strings.Cut(strings.ToLower(r.Host), ":")
	address := host + r.URL.Path
	dir, name := path.Split(address)
	listed, isList := binaryByChecksumFile[distribution.Of(dir)][name]
	file := address
	if isList {
		file = dir + listed
	}
	body, ok := k3sStandIn(file)
	if !ok {
		f.Ledger.Add(standin.Entry{Kind: standin.URL, Name: "https://" + address, Missing: true})
		http.Error(w, "rehearse cannot serve "+address, http.StatusBadGateway)
		return
	}
	digest, err := f.digestOf(r.Context(), file, body, isList)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	if isList {
		body = digest + "  " + listed + "\n"
	}
	_, _ = io.WriteString(w, body)
}

// k3sStandIn returns the stand-in for a file. It contains the file's address, so that each has a different digest.
func k3sStandIn(address string) (string, bool) {
	dir, name := path.Split(address)
	version := path.Base(dir)
	released := slices.Contains(slices.Collect(maps.Values(binaryByChecksumFile[distribution.Of(dir)])), name)
	note := fmt.Sprintf("# In place of %q\n", address)
	switch {
	case strings.HasPrefix(dir, K3sSources) && name == "install.sh":
		return installerScript + note, true
	case strings.HasPrefix(dir, RKE2Sources) && name == "install.sh":
		return rke2InstallerScript + note, true
	case released && k3sRelease.MatchString(version):
		return k3sScript(version) + note, true
	case released && rke2Release.MatchString(version):
		archive, err := rke2Archive(k3sScript(version) + note)
		return archive, err == nil
	}
	return "", false
}

// digestOf returns the digest that a stand-in will seem to have. Its only error is that the real file does not exist.
func (f *Fleet) digestOf(ctx context.Context, address, body string, publish bool) (string, error) {
	own, realDigest, err := fmt.Sprintf("%x", sha256.Sum256([]byte(body))), "", errors.ErrUnsupported
	if f.ReleaseDigest != nil {
		realDigest, err = f.ReleaseDigest(ctx, address)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	d := &f.digests
	d.mu.Lock()
	defer d.mu.Unlock()
	d.of = distribution.Of(address)
	if err != nil {
		d.published[address] = d.published[address] || publish
		return own, nil
	}
	d.real[own] = realDigest
	return realDigest, nil
}

// sha256sum is the real program, with each stand-in's digest exchanged for the
// real file's. A stand-in that was altered has another digest, and fails as it should.
func (s *Server) sha256sum(_ context.Context, c *shell.Call) int {
	d := &s.fleet.digests
	d.mu.Lock()
	defer d.mu.Unlock()
	for address, published := range d.published {
		if !published {
			s.host.Missing(standin.Feature, standin.DigestOf+address)
		}
	}
	if len(d.real)+len(d.published) == 0 {
		return c.Exec(append([]string{shell.Tool("sha256sum")}, c.Args...)...)
	}
	s.list("verification of "+d.of.String()+"'s downloads", "untested: the files are stand-ins")
	var toReal, toOwn strings.Builder
	for own, realDigest := range d.real {
		fmt.Fprintf(&toReal, "s/%s/%s/;", own, realDigest)
		fmt.Fprintf(&toOwn, "s/%s/%s/I;", realDigest, own)
	}
	bash := []string{shell.Tool("bash"), "-o", "pipefail", "-c"}
	if !c.Has("-c", "--check") {
		return c.Exec(slices.Concat(bash, []string{shell.Tool("sha256sum") + ` "$@" | sed "$0"`, toReal.String()}, c.Args)...)
	}
	// The lists of digests are translated on their way in.
	options := slicex.Filter([]string{"--ignore-missing", "--quiet", "--status", "--strict", "--warn", "-w"},
		func(option string) bool { return c.Has(option) })
	script := `sed "$0" "$@" | ` + shell.Tool("sha256sum") + " --check " + strings.Join(options, " ")
	return c.Exec(slices.Concat(bash, []string{script, toOwn.String()}, c.Words())...)
}
