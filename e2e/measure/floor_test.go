//go:build linux && upstream

package measure_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"golang.org/x/crypto/ssh"

	"github.com/rehearse-dev/rehearse/internal/backend/simulated"
	"github.com/rehearse-dev/rehearse/internal/host/jail"
	"github.com/rehearse-dev/rehearse/internal/host/settings"
	"github.com/rehearse-dev/rehearse/internal/host/toolchain"
	"github.com/rehearse-dev/rehearse/internal/input/kubetf"
	"github.com/rehearse-dev/rehearse/internal/input/module"
	"github.com/rehearse-dev/rehearse/internal/input/scenario"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/sim/clock"
	"github.com/rehearse-dev/rehearse/internal/sim/cloud"
	"github.com/rehearse-dev/rehearse/internal/sim/gateway"
	"github.com/rehearse-dev/rehearse/internal/sim/kube/controlplane"
	"github.com/rehearse-dev/rehearse/internal/trial/terraform"
	"github.com/rehearse-dev/rehearse/internal/upstream"
	"github.com/rehearse-dev/rehearse/internal/upstream/mirror"
)

const (
	apiAddress   = "127.0.0.1:4000"
	proxyAddress = "127.0.0.1:4001"
)

var token = strings.Repeat("f", 64)

// floor is the least that a run could take: the API server's start, then a bare
// init, apply and destroy against servers that do nothing, with the engine tuned as in a run.
type floor struct {
	*WithT
	t         testing.TB
	dir, work string
	settings  settings.Settings
	tools     *toolchain.Tools
	jail      *jail.Jail
	date      time.Time
	upstreams *upstream.Resolver
}

// measureFloor gives the floor of the default scenario in seconds.
func measureFloor(t testing.TB, version string) float64 {
	f := &floor{WithT: NewWithT(t), t: t, dir: must(os.MkdirTemp("", "floor-")), settings: must(settings.FromEnv())}
	defer os.RemoveAll(f.dir)
	f.work = filepath.Join(f.dir, "work")
	f.tools = must(toolchain.Ensure(t.Context(), f.settings.Cache, os.Stderr))
	f.jail = must(jail.Start(t.Context(), f.tools))
	defer f.jail.Close()
	providers := f.writeConfiguration(version)

	kubeconfig, took := f.startAPIServer()
	env, stop := f.serve(kubeconfig)
	defer stop()
	started := time.Now()
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}, {"destroy", "-auto-approve"}} {
		cmd := f.jail.Command(slices.Concat([]string{f.tools.Path("env"), "--chdir", f.work, f.tools.Path("tofu")}, args, []string{"-input=false", "-no-color"})...)
		cmd.Env = slices.Concat(env, simulated.EngineEnv, []string{providers})
		output, err := cmd.CombinedOutput()
		f.Expect(err).NotTo(HaveOccurred(), "%s", output)
		f.Expect(terraform.DropChecksums(f.work)).To(Succeed())
	}
	return (took + time.Since(started)).Seconds()
}

// writeConfiguration returns the variable that names its providers.
func (f *floor) writeConfiguration(version string) string {
	ctx := f.t.Context()
	source := must(module.Open(ctx, module.Upstream, f.settings))
	revision := must(source.Resolve(ctx, version))
	tree, s := must(source.Tree(ctx, revision)), must(scenario.Load("default"))
	f.date = revision.Time
	config := must(must(kubetf.Load(s.Files, kubetf.Source{})).Prepare(kubetf.Inputs{
		ModuleFS: tree, Set: s.Inputs(version, f.date), ServerType: scenario.ServerType(f.date),
	}))
	public, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
	f.Expect(module.Copy(tree, filepath.Join(f.work, kubetf.ModuleDir))).To(Succeed())
	f.Expect(config.Write(f.work, kubetf.Identity{
		Token: token, PublicKey: string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public)))),
		PrivateKey: string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))),
	})).To(Succeed())

	f.upstreams = must(upstream.Open(upstream.Options{Settings: f.settings, AsOf: f.date}))
	var needs []upstream.Provider
	for _, p := range config.Providers {
		needs = append(needs, upstream.Provider{Source: p.Source, Constraints: p.Constraints})
	}
	dir := filepath.Join(f.dir, "mirror")
	f.Expect(f.upstreams.Mirror(ctx, dir, needs)).To(Succeed())
	return must(mirror.Configure(dir))
}

// startAPIServer stops it again at once, so that it takes nothing from the engine.
func (f *floor) startAPIServer() (kubeconfig []byte, took time.Duration) {
	dir := filepath.Join(f.dir, "k8s")
	plane := must(controlplane.Start(f.t.Context(), controlplane.Options{Jail: f.jail, Tools: f.tools, Dir: dir, LogDir: dir}))
	f.Expect(plane.Close()).To(Succeed())
	return plane.Kubeconfig(), plane.APIServerStart()
}

// serve starts Hetzner's API, its servers and GitHub, and returns the variables that lead to them.
func (f *floor) serve(kubeconfig []byte) (env []string, stop func()) {
	clock, ledger, servers := clock.Start(f.t.Context(), true), &standin.Ledger{}, newIdleServers(f.jail, kubeconfig)
	gate := must(gateway.New(gateway.Options{Upstream: f.upstreams, Ledger: ledger, Clock: clock}))
	api := cloud.New(cloud.Options{Token: token, Date: f.date, Clock: clock, Ledger: ledger, Machines: servers})
	open := []io.Closer{servers.server, gate}
	for address, handler := range map[string]http.Handler{apiAddress: api, proxyAddress: gate} {
		server, listener := &http.Server{Handler: handler}, must(f.jail.Listen(address))
		go func() { _ = server.Serve(listener) }() // it ends when the server is closed
		open = append(open, server)
	}
	ca := filepath.Join(f.dir, "ca.crt")
	f.Expect(os.WriteFile(ca, gate.CACert(), 0o600)).To(Succeed())
	env = append(gateway.Env("http://"+proxyAddress, ca),
		"HCLOUD_ENDPOINT=http://"+apiAddress+"/v1", "HOME="+f.dir, "PATH="+filepath.Dir(f.tools.Path("ssh")))
	return env, func() {
		for _, c := range open {
			f.Expect(c.Close()).To(Succeed())
		}
	}
}
