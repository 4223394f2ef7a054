//go:build linux

package server

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/rehearse-dev/rehearse/internal/distribution"
	"github.com/rehearse-dev/rehearse/internal/sim/server/shell"
)

const kubectlObserver = ".kubectl-ended"

// kubectlValued are kubectl's common options that take the next argument as their value.
var kubectlValued = []string{
	"-n", "--namespace", "--kubeconfig", "--context", "--request-timeout", "-f", "--filename", "-k", "--kustomize",
	"-o", "--output", "--field-manager", "--timeout",
}

// k3sProgram is k3s or rke2 as a script calls it.
func (s *Server) k3sProgram(ctx context.Context, c *shell.Call) int {
	d := distribution.Of(c.Env["SIM_K3S_VERSION"])
	switch {
	case len(c.Args) > 0 && c.Args[0] == "kubectl" && d == distribution.K3s:
		c.Args = c.Args[1:]
		return s.kubectl(ctx, c, distribution.K3s.Kubeconfig())
	case c.Has("--version", "-v"):
		c.Printf("%s version %s\n", d, c.Env["SIM_K3S_VERSION"])
		return 0
	}
	c.Name = d.String()
	return c.Unsupported(c.Args[:min(1, len(c.Args))]...)
}

// k3sStopped reports that this server has run k3s's server, and that someone has stopped it.
func (s *Server) k3sStopped() bool {
	u := s.unit("k3s")
	if u == nil || !s.host.Exists(distribution.K3s.Kubeconfig()) {
		return false
	}
	u.jobs.Lock() // so that a restart does not count
	defer u.jobs.Unlock()
	return s.stateOf(u) == inactive
}

// kubectl is the real one. The clock is told of the verbs that wait for the cluster.
// kubeconfig is the file that it reads unless it is told another.
func (s *Server) kubectl(ctx context.Context, c *shell.Call, kubeconfig string) int {
	if file := c.Value("-f", "--filename", "-k", "--kustomize"); file != "" {
		if failure := c.Dial(ctx, file); failure != nil {
			return c.Fail(1, "Unable to connect to the server: %v", failure)
		}
	}
	c.Host.NoteURLs(c.Args)
	kubeconfig = cmp.Or(c.Env["KUBECONFIG"], kubeconfig)
	// Most calls are over before they have any garbage worth collecting.
	env := []string{"GOGC=off", "GOMEMLIMIT=256MiB", "KUBECONFIG=" + kubeconfig}
	argv := shell.ViaGateway(slices.Concat(env, []string{shell.Tool("kubectl")}, c.Args)...)
	if kubeconfig == distribution.K3s.Kubeconfig() && s.k3sStopped() {
		// The API server is every control plane's at once, and would answer. Nothing listens on this port.
		return c.Exec(slices.Insert(argv, len(argv)-len(c.Args), "--server=https://127.0.0.1:1")...)
	}
	words := c.Words(kubectlValued...)
	if len(words) == 0 {
		return c.Exec(argv...)
	}
	limit, err := time.ParseDuration(c.Value("--timeout"))
	switch words[0] {
	case "wait":
		if err != nil {
			limit = 30 * time.Second
		}
	case "rollout", "delete", "drain":
	case "apply", "create", "replace", "patch", "label", "annotate", "scale", "set":
		if slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "--dry-run") }) {
			return c.Run(ctx, argv...)
		}
		return c.Observe(ctx, kubectlObserver, c.Has("-", "-f-", "-f=-", "--filename=-"), argv...)
	case "exec", "cp", "port-forward", "top", "attach":
		c.Name = "kubectl"
		return c.Unsupported(words[0])
	default:
		if c.Has("-w", "--watch", "--follow") || words[0] == "proxy" || words[0] == "logs" && c.Has("-f") {
			return c.Await(ctx, 0, argv, []string{"false"})
		}
		return c.Run(ctx, argv...)
	}
	return c.Await(ctx, max(limit, 0), argv, append(slices.Clone(argv), "--timeout=1s"))
}
