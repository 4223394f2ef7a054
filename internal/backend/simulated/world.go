//go:build linux

// Package simulated assembles the simulated world: a Hetzner API, servers, a
// gateway and Kubernetes, around one jail.
package simulated

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/host/cache"
	"github.com/rehearse-dev/rehearse/internal/host/jail"
	"github.com/rehearse-dev/rehearse/internal/host/toolchain"
	"github.com/rehearse-dev/rehearse/internal/sim/clock"
	"github.com/rehearse-dev/rehearse/internal/sim/cloud"
	"github.com/rehearse-dev/rehearse/internal/sim/gateway"
	"github.com/rehearse-dev/rehearse/internal/sim/programs/ccm"
	"github.com/rehearse-dev/rehearse/internal/sim/server"
	"github.com/rehearse-dev/rehearse/internal/sim/server/shell"
	"github.com/rehearse-dev/rehearse/internal/sim/startcheck"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

// apiAddress is where the Hetzner API listens, inside the jail.
const apiAddress = "127.0.0.1:4000"

// A provider that ignores proxies finds the gateway at directIP, under these names.
const (
	directIP    = "127.0.0.2"
	directNames = "api.github.com github.com raw.githubusercontent.com"
)

// Options say what a world is made of.
type Options struct {
	backend.Setup
	// Kubernetes starts the cluster, in the background. Where it is nil, the
	// control plane runs in the jail and kubelets are simulated.
	Kubernetes func(context.Context, Parts) (Kubernetes, error)
	// Open leaves the host's files writable in the jail, for OpenCommand.
	Open bool
}

// World is one simulated world. It implements backend.World.
type World struct {
	options     Options
	parts       Parts
	token       string
	gateway     *gateway.Gateway
	fleet       *server.Fleet
	workstation *shell.Host // the machine on which Terraform runs
	cluster     *cluster
	served      ccm.Served

	cancel context.CancelFunc
	// closers holds the function that closes each part, in the order in which the parts were started.
	closers []func() error
	close   func() error
}

// Start builds a world. It outlives ctx, so that a cancelled run can still be
// looked at and destroyed: Close ends it.
func Start(ctx context.Context, o Options) (*World, error) {
	tools, err := toolchain.Ensure(ctx, o.Cache, o.Progress)
	if err != nil {
		return nil, err
	}
	// A token has 64 characters.
	w := &World{options: o, token: (rand.Text() + rand.Text() + rand.Text())[:64]}
	w.parts = Parts{Tools: tools, Ledger: o.Ledger, Dir: filepath.Join(o.Dir, "k8s"), Logs: filepath.Join(o.Logs, "kubernetes")}
	ctx, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
	w.parts.Clock = clock.Start(ctx, o.RealTime)
	w.close = sync.OnceValue(w.closeParts)
	w.parts.Pull = func(node, registry string) error { return w.fleet.Pull(node, registry) }
	w.parts.MountHostPath = func(node, path string, kind corev1.HostPathType) error {
		return w.fleet.MountHostPath(node, path, kind)
	}
	w.cluster = &cluster{up: make(chan struct{})}
	w.parts.Checker = startcheck.New(startcheck.Options{
		Source: o.Upstream.Programs(), Tools: tools, Clock: w.parts.Clock, Ledger: o.Ledger,
		Dir: o.Dir, Cache: cache.Store(filepath.Join(o.Cache, "start-checks")),
		Cluster: func() *rest.Config { return w.cluster.kubernetes.Config() },
		Cloud:   http.HandlerFunc(w.serveCloud), Token: w.token,
	})

	for _, step := range []func(context.Context) error{w.startJail, w.startGateway, w.startServers, w.startCloud, w.startCluster} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, w.close())
		}
	}
	return w, nil
}

func (w *World) startJail(ctx context.Context) (err error) {
	if w.parts.Jail, err = jail.Start(ctx, w.parts.Tools); err != nil {
		return err
	}
	w.closers = append(w.closers, w.parts.Jail.Close)
	if !w.options.Open {
		if err := w.parts.Jail.Seal(w.options.Dir, w.options.Work); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(w.parts.Dir, 0o700), os.MkdirAll(w.parts.Logs, 0o700), w.parts.Jail.Probe(w.options.Dir))
}

func (w *World) startGateway(context.Context) error {
	logFile, err := w.openLog("downloads.log")
	if err != nil {
		return err
	}
	releases := http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) { w.fleet.ServeReleases(rw, r) })
	w.gateway, err = gateway.New(gateway.Options{
		Upstream: w.options.Upstream, Ledger: w.options.Ledger, Clock: w.parts.Clock, Log: logFile,
		OpenPorts: w.options.AllowHosts,
		Extra: map[string]http.Handler{
			"get.k3s.io":        server.Installer(),
			server.K3sSources:   releases,
			"get.rke2.io":       server.RKE2Installer(),
			server.RKE2Releases: releases,
			server.RKE2Sources:  releases,
			server.K3sReleases:  releases,
			"api.hetzner.cloud": http.HandlerFunc(w.serveCloud),
			shell.MetadataHost:  http.HandlerFunc(w.serveMetadata),
		},
	})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.gateway.Close)
	direct, err := w.parts.Jail.Listen(directIP + ":443")
	if err != nil {
		return err
	}
	w.serveOn(w.gateway.Direct(direct), w.gateway)
	return w.serve(shell.ProxyAddr, w.gateway)
}

// serveCloud is Hetzner's API, for the parts that are made before it.
func (w *World) serveCloud(rw http.ResponseWriter, r *http.Request) { w.parts.Cloud.ServeHTTP(rw, r) }

func (w *World) serveMetadata(rw http.ResponseWriter, r *http.Request) {
	w.parts.Cloud.ServeMetadata(rw, r, shell.Caller(r))
}

func (w *World) startServers(ctx context.Context) error {
	bridge, err := shell.Start(ctx, shell.Options{
		Jail: w.parts.Jail, Clock: w.parts.Clock, Ledger: w.options.Ledger,
		Dir: filepath.Join(w.options.Dir, "bin"), CACert: w.gateway.CACert(),
	})
	if err != nil {
		return err
	}
	w.closers = append(w.closers, bridge.Close)
	userland, err := bridge.WorkstationUserland()
	if err != nil {
		return err
	}
	if w.workstation, err = userland.NewHost("workstation", filepath.Join(w.options.Dir, "workstation"), nil); err != nil {
		return err
	}
	w.closers = append(w.closers, w.workstation.Close)
	w.workstation.Address = func() string { return backend.Workstation }
	if err := w.workstation.WriteFile("/etc/hosts", []byte("127.0.0.1 localhost\n"+directIP+" "+directNames+"\n"), 0o644); err != nil {
		return err
	}
	w.fleet, err = server.NewFleet(ctx, server.Options{
		Bridge: bridge, Disks: filepath.Join(w.options.Dir, "servers"), Logs: filepath.Join(w.options.Logs, "nodes"),
		Cluster: w.cluster.wait, K3sVersion: w.options.Upstream.K3s, ReleaseDigest: w.options.Upstream.ReleaseDigest, Date: w.options.Date,
		BootDelay: w.options.BootDelay, Checker: w.parts.Checker, Reach: w.reach,
	})
	return err
}

func (w *World) startCloud(context.Context) error {
	logFile, err := w.openLog("hetzner-api.log")
	if err != nil {
		return err
	}
	w.parts.Cloud = cloud.New(cloud.Options{
		Token: w.token, Date: w.options.Date, Clock: w.parts.Clock, Ledger: w.options.Ledger, Log: logFile, Machines: w.fleet,
		Listener: w.listener, Stack: w.fleet.Stack,
	})
	for _, s := range w.options.Seeds {
		if err := w.parts.Cloud.Seed(s); err != nil {
			return fmt.Errorf("put a %s in the simulated account: %w", s.Kind, err)
		}
	}
	return w.serve(apiAddress, w.parts.Cloud)
}

func (w *World) openLog(name string) (*os.File, error) {
	file, err := os.Create(filepath.Join(w.options.Logs, name))
	if err == nil {
		w.closers = append(w.closers, file.Close)
	}
	return file, err
}

func (w *World) serve(addr string, handler http.Handler) error {
	listener, err := w.parts.Jail.Listen(addr)
	if err != nil {
		return err
	}
	w.serveOn(listener, handler)
	return nil
}

func (w *World) serveOn(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}
	go func() { _ = server.Serve(listener) }() // it ends at Close
	w.closers = append(w.closers, server.Close)
}

// Close stops every part of the world. None of its processes is left when it returns.
func (w *World) Close(context.Context) error { return w.close() }

func (w *World) closeParts() (err error) {
	w.cancel()
	if w.fleet != nil {
		w.fleet.Close()
	}
	for _, closePart := range slices.Backward(w.closers) {
		err = errors.Join(err, closePart())
	}
	return err
}

// Access implements backend.World.
func (w *World) Access() backend.Access {
	return backend.Access{Token: w.token, APIAddress: apiAddress}
}

// Cloud implements backend.World.
func (w *World) Cloud() *hcloud.Client { return w.parts.Cloud.Client() }

// Leftovers implements backend.World.
func (w *World) Leftovers(context.Context) ([]backend.Leftover, error) {
	left := w.parts.Cloud.Leftovers()
	if len(left) == 0 {
		w.served.ListRace(w.parts.Ledger)
	}
	return slicex.Map(left, func(l cloud.Leftover) backend.Leftover { return backend.Leftover(l) }), nil
}

// Err implements backend.World.
func (w *World) Err() error { return errors.Join(w.cluster.failure(), w.fleet.Err()) }
