package backend

import (
	"context"
	"io"
	"net/url"
	"time"

	"github.com/rehearse-dev/rehearse/internal/backend/seed"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/upstream"
	"github.com/rehearse-dev/rehearse/internal/upstream/programs"
)

// Setup is all that a world is told. It holds no scenario, no module version
// and no expected result.
type Setup struct {
	Cache string
	// Dir is a private folder of the world's own, Work is Terraform's, and Logs
	// takes the evidence, unredacted.
	Dir, Work, Logs string
	// Progress is told what a user should know, such as a price.
	Progress io.Writer

	// The rest is for simulated worlds.
	Date     time.Time
	Upstream Upstream
	Ledger   *standin.Ledger
	Faults   []string
	// AllowHosts are the hosts, some with a port, that Upstream asks for what it lacks.
	AllowHosts []string
	// CloudControllerDelay and BootDelay make those take that long to start.
	CloudControllerDelay, BootDelay time.Duration
	Seeds                           []seed.Resource
	RealTime                        bool
	// Visible lists the files and folders that Terraform must be able to read.
	Visible func() []string

	// The rest is for Hetzner.
	ModuleDir     string
	MaxServers    int
	MaxTime       time.Duration
	SharedProject bool
}

// Upstream answers for everything that is downloaded. *upstream.Resolver is one.
type Upstream interface {
	Get(ctx context.Context, address *url.URL) (upstream.Content, error)
	K3s(ctx context.Context, channel string) (string, error)
	ReleaseDigest(ctx context.Context, address string) (string, error)
	Programs() *programs.Source
}
