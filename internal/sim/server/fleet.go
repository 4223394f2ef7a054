package server

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	gossh "golang.org/x/crypto/ssh"

	"github.com/rehearse-dev/rehearse/internal/sim/cloud"
	"github.com/rehearse-dev/rehearse/internal/sim/kube/k3s"
	"github.com/rehearse-dev/rehearse/internal/sim/network"
	"github.com/rehearse-dev/rehearse/internal/sim/server/shell"
	"github.com/rehearse-dev/rehearse/internal/sim/startcheck"
)

// Options are what a Fleet needs.
type Options struct {
	*shell.Bridge
	// Disks holds each server's root, and Logs each server's commands and output.
	Disks, Logs string
	// Cluster waits until Kubernetes is up, and returns it with its kubeconfig.
	Cluster func(ctx context.Context) (*k3s.Cluster, []byte, error)
	// K3sVersion resolves a release channel.
	K3sVersion func(ctx context.Context, channel string) (string, error)
	// ReleaseDigest returns the SHA-256 of the real file at an address of k3s or rke2,
	// given as a host and a path. It may be nil.
	ReleaseDigest func(ctx context.Context, address string) (string, error)
	// Reach follows a connection. Where it is nil, every one has a way.
	Reach func(network.Connection) network.Way
	// Date is the world's. Zero is today.
	Date time.Time
	// BootDelay is how long a server takes to boot.
	BootDelay time.Duration
	// Checker asks real programs about their input. It may be nil.
	Checker *startcheck.Checker
}

// Fleet is all the servers of one world. It implements cloud.Machines.
type Fleet struct {
	Options
	ctx      context.Context
	userland *shell.Userland
	hostKey  gossh.Signer
	digests  digests
	changes  kubectlChanges
	vrrp     vrrp
	// debianUserland is made for the first server that needs it.
	debianUserland func() (*shell.Userland, error)

	mu      sync.Mutex
	servers map[int64]*Server
	closed  bool
	failure error
	version string
}

// NewFleet returns a fleet with no servers.
func NewFleet(ctx context.Context, o Options) (*Fleet, error) {
	userland, err := o.ServerUserland(commands())
	if err != nil {
		return nil, err
	}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	hostKey, err := gossh.NewSignerFromKey(key)
	if err != nil {
		return nil, err
	}
	if o.Reach == nil {
		o.Reach = func(network.Connection) network.Way { return network.Way{} }
	}
	return &Fleet{
		Options: o, ctx: ctx, userland: userland, hostKey: hostKey, servers: map[int64]*Server{},
		digests:        digests{real: map[string]string{}, published: map[string]bool{}},
		debianUserland: sync.OnceValues(func() (*shell.Userland, error) { return o.DebianUserland(debianCommands()) }),
	}, nil
}

// Sync makes a server match what the API says of it.
func (f *Fleet) Sync(m cloud.Machine) {
	f.mu.Lock()
	s, closed := f.servers[m.ID], f.closed
	f.mu.Unlock()
	if closed {
		return
	}
	if s == nil {
		var err error
		if s, err = newServer(f, m); err != nil {
			f.fail(fmt.Errorf("make server %s: %w", m.Name, err))
			return
		}
		f.mu.Lock()
		f.servers[m.ID] = s
		f.mu.Unlock()
	}
	s.sync(m)
}

// Remove ends a server that was deleted.
func (f *Fleet) Remove(id int64) {
	f.mu.Lock()
	s := f.servers[id]
	delete(f.servers, id)
	f.mu.Unlock()
	if s != nil {
		f.fail(s.destroy())
	}
}

// Has reports whether an address is the one by which Terraform knows a server.
func (f *Fleet) Has(addr netip.Addr) bool {
	f.mu.Lock()
	servers := slices.Collect(maps.Values(f.servers))
	f.mu.Unlock()
	return slices.ContainsFunc(servers, func(s *Server) bool { return s.address() == addr })
}

// K3sVersionInUse is the version that a server started last, or empty.
func (f *Fleet) K3sVersionInUse() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.version
}

// Err reports a failure of the simulation itself, such as a full disk.
func (f *Fleet) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}

// Close ends every server.
func (f *Fleet) Close() {
	f.mu.Lock()
	f.closed = true
	ids := slices.Collect(maps.Keys(f.servers))
	f.mu.Unlock()
	var removing sync.WaitGroup
	for _, id := range ids {
		removing.Go(func() { f.Remove(id) })
	}
	removing.Wait()
}

func (f *Fleet) fail(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.failure == nil && !errors.Is(err, context.Canceled) {
		f.failure = err
	}
}
