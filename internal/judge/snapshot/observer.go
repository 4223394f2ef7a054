package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/hetznercloud/hcloud-go/v2/hcloud"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/rehearse-dev/rehearse/internal/distribution"
	"github.com/rehearse-dev/rehearse/internal/slicex"
	"github.com/rehearse-dev/rehearse/internal/trial/terraform"
)

const (
	// readTimeout bounds each reading, so that one dead source cannot hang a snapshot.
	readTimeout = 30 * time.Second
	logLines    = 200
	// One fault shows in many pods and machines, so a sample of them is enough.
	maxLogs  = 40
	maxHosts = 12
)

// Sources are the places that an Observer reads. Each may be nil.
type Sources struct {
	Kube   *rest.Config
	Target Target
	Cloud  *hcloud.Client
	// Shell runs a command as root on the machine with that IP address, and
	// returns its output, also where the command fails.
	Shell   func(ctx context.Context, host, command string) (string, error)
	SSHPort int
	// Plan is the last one applied.
	Plan  *tfjson.Plan
	State *tfjson.State
	// Lost holds the IDs of the servers that were powered off or deleted on purpose.
	Lost []string
	// Terraform holds the commands that have run, in order.
	Terraform []*terraform.Outcome
}

// Observer takes snapshots. It is safe for concurrent use.
type Observer struct {
	sources Sources
	intent  *Intent
	kube    *kube
}

// NewObserver contacts nothing. It fails only on a Kube that is not valid.
func NewObserver(sources Sources) (*Observer, error) {
	sources.Terraform = slices.DeleteFunc(slices.Clone(sources.Terraform), func(o *terraform.Outcome) bool { return o == nil })
	o := &Observer{sources: sources, intent: newIntent(sources.Plan, sources.State).without(sources.Lost)}
	if sources.Kube != nil {
		var err error
		if o.kube, err = newKube(sources.Kube); err != nil {
			return nil, fmt.Errorf("use the kubeconfig: %w", err)
		}
	}
	return o, nil
}

// HasRouter reports whether the plan has a NAT router.
func (o *Observer) HasRouter() bool { return o.intent != nil && len(o.intent.Routers) > 0 }

// Close drops the connections that are kept between snapshots.
func (o *Observer) Close() {
	if o.kube != nil && o.kube.http.Transport != nil {
		utilnet.CloseIdleConnectionsFor(o.kube.http.Transport)
	}
}

// Status takes a snapshot that is cheap enough to poll: no logs or SSH, only Services' events, and servers only
// where their firewalls stand between nodes, or before the kubeconfig's server, or an autoscaler runs.
func (o *Observer) Status(ctx context.Context) *Snapshot {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	s := &Snapshot{Taken: time.Now(), Terraform: o.sources.Terraform, Intent: o.intent, Target: o.sources.Target}
	var reads sync.WaitGroup
	reads.Go(func() { s.Nodes = list(ctx, o.kube, collection{resource: "nodes"}, every(newNode)) })
	reads.Go(func() {
		// These are read in the order of cause and effect, so that a job which has ended
		// is never seen without its release, and a release never without its objects.
		s.Charts = list(ctx, o.kube, collection{group: "helm.cattle.io", resource: "helmcharts", optional: true},
			func(h helmChart) (Chart, bool) { return newChart(h), h.Metadata.DeletionTimestamp == nil })
		s.Jobs = list(ctx, o.kube, collection{group: "batch", resource: "jobs"}, every(newJob))
		s.Workloads = listWorkloads(ctx, o.kube)
		s.Pods = list(ctx, o.kube, collection{resource: "pods"},
			func(p corev1.Pod) (Pod, bool) { return newPod(p), p.DeletionTimestamp == nil })
		s.Releases = list(ctx, o.kube, collection{resource: "secrets", labels: "owner=helm", metadataOnly: true},
			every(newRelease))
		s.StorageClasses = list(ctx, o.kube, collection{group: "storage.k8s.io", resource: "storageclasses"},
			every(newStorageClass))
		s.Services = list(ctx, o.kube, collection{resource: "services"},
			func(v corev1.Service) (Service, bool) {
				return newService(v), v.Spec.Type == corev1.ServiceTypeLoadBalancer
			})
		s.Events = o.readEvents(ctx, "involvedObject.kind=Service")
		if o.sources.Cloud != nil {
			s.Balancers = readCloud(ctx, o.sources.Cloud.LoadBalancer.All, newBalancer)
		}
	})
	reads.Wait()
	if s.Distribution() == distribution.RKE2 {
		s.Events.Items = append(s.Events.Items, o.readEvents(ctx, "reason="+admissionError).Items...)
	}
	s.SSHPort = o.sources.SSHPort
	filtered := false
	s.eachPublicConnection(func(Node, Node, Endpoint) { filtered = true })
	if s.Intent != nil && s.Intent.Inputs.OpenAPI && !filtered && s.Whole() {
		_, filtered = s.Intent.KubeconfigServer()
	}
	if (filtered || len(s.NodeGroups()) > 0) && o.sources.Cloud != nil {
		s.Servers = o.readServers(ctx)
	}
	if s.Intent != nil && s.Nodes.Read && s.Whole() {
		ingress, _ := s.IngressService()
		s.Wiring = readWiring(ctx, o.kube, ingress.Namespace)
	}
	return s
}

// StatusWithLogs is a Status with all that explains a failure: events, the logs of failing
// pods and of the cloud controller, and what k3s says where its node is unhealthy or it keeps restarting.
func (o *Observer) StatusWithLogs(ctx context.Context) *Snapshot {
	s := o.Status(ctx)
	var reads errgroup.Group
	reads.SetLimit(8)
	read := func(f func(context.Context)) {
		reads.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, readTimeout)
			defer cancel()
			f(ctx)
			return nil
		})
	}
	read(func(ctx context.Context) { s.Events = o.readEvents(ctx, "") })
	read(func(ctx context.Context) { s.DNS = list(ctx, o.kube, collection{resource: "services"}, newDNS) })
	if o.sources.Cloud != nil {
		read(func(ctx context.Context) { s.Servers = o.readServers(ctx) })
	}
	read(func(ctx context.Context) { s.Egress = o.ReadEgress(ctx, 1) })
	for _, pod := range podsWithUsefulLogs(s.Pods.Items) {
		read(func(ctx context.Context) { pod.Log = o.podLog(ctx, *pod) })
	}
	_ = reads.Wait() // Failures are recorded in the snapshot.

	if o.sources.Shell != nil {
		members := unhealthyMembers(s, o.Restarting(ctx, slicex.Filter(s.Members(), Member.Healthy)))
		s.Hosts = make([]Host, len(members))
		for i, m := range members {
			read(func(ctx context.Context) { s.Hosts[i] = o.readHost(ctx, m, s.addressOf(m)) })
		}
		_ = reads.Wait()
	}
	return s
}

// podsWithUsefulLogs picks the pods whose logs may hold a cause, the likeliest first.
func podsWithUsefulLogs(pods []Pod) []*Pod {
	var first, rest []*Pod
	for i, p := range pods {
		switch {
		case p.Node == "":
		case p.CloudController(), strings.HasPrefix(p.Workload, "helm-") && p.Phase != corev1.PodSucceeded:
			first = append(first, &pods[i])
		case p.Problem != "":
			rest = append(rest, &pods[i])
		}
	}
	first = append(first, rest...)
	return first[:min(len(first), maxLogs)]
}

func (o *Observer) podLog(ctx context.Context, pod Pod) Text {
	log := o.kube.log(ctx, pod, false)
	if pod.Restarts == 0 {
		return log
	}
	// A container that has just restarted has not come to its error yet.
	if before := o.kube.log(ctx, pod, true); len(before.Lines) > 0 && !slices.Equal(before.Lines, log.Lines) {
		return Text{Lines: append(before.Lines, log.Lines...)}
	}
	return log
}

// unhealthyMembers returns the machines to ask: control planes first, since agents depend on them.
// It includes those named in restarting, whose nodes may look healthy.
func unhealthyMembers(s *Snapshot, restarting []string) []Member {
	members := slices.DeleteFunc(s.Members(), func(m Member) bool {
		server, _ := s.ServerNear(m)
		return m.Healthy() && !slices.Contains(restarting, m.Name) || !m.Made || server.Off
	})
	slices.SortStableFunc(members, func(a, b Member) int { return cmp.Compare(b.Role, a.Role) })
	return members[:min(len(members), maxHosts)]
}

func (s *Snapshot) addressOf(m Member) string {
	if m.IP != "" {
		return m.IP
	}
	// A node has no external address until the cloud controller has found its server.
	if server, ok := s.ServerNear(m); ok && len(server.Addresses) > 0 {
		return server.Addresses[0]
	}
	if m.Node != nil && len(m.Node.Addresses) > 0 {
		return m.Node.Addresses[0]
	}
	return ""
}

// ServerNear returns the server with a member's name, in any case. Private
// addresses repeat across a project's networks, so they prove nothing.
func (s *Snapshot) ServerNear(m Member) (Server, bool) {
	if server, ok := slicex.Find(s.Servers.Items, func(v Server) bool { return v.Name == m.Name }); ok {
		return server, true
	}
	return slicex.Find(s.Servers.Items, func(v Server) bool { return strings.EqualFold(v.Name, m.Name) })
}

var unitStates = []string{"active", "activating", "deactivating", "inactive", "failed", "reloading", "unknown"}

func (o *Observer) readHost(ctx context.Context, m Member, address string) Host {
	host := Host{Name: m.Name, Unit: m.Unit()}
	if address == "" {
		host.Journal.Error = "it has no address"
		return host
	}
	// is-active fails for every state but one, so the answer counts, not the status.
	query := fmt.Sprintf("systemctl is-active %s; systemctl is-enabled %[1]s || true", host.Unit)
	out, err := o.sources.Shell(ctx, address, query)
	host.Disabled = slices.Contains(lines(out), "disabled") || slices.Contains(lines(out), "masked")
	host.State, _ = slicex.Find(lines(out), func(line string) bool { return slices.Contains(unitStates, line) })
	if err == nil {
		out, err = o.sources.Shell(ctx, address, fmt.Sprintf("journalctl -u %s --no-pager -n %d", host.Unit, logLines))
	}
	if err != nil {
		host.Journal.Error = err.Error()
		return host
	}
	host.Journal.Lines = slices.DeleteFunc(lines(out), func(line string) bool { return strings.HasPrefix(line, "-- ") })
	out, _ = o.sources.Shell(ctx, address, "cloud-init status --long || true") // a machine need not have it
	host.CloudInit = lines(out)
	if m.NodeGroup != "" {
		// A failure leaves them empty.
		out, _ = o.sources.Shell(ctx, address, "systemctl list-jobs --no-legend --no-pager")
		host.Jobs = lines(out)
		out, _ = o.sources.Shell(ctx, address, "tail -n 20 /var/log/cloud-init-output.log")
		host.CloudInitOutput = lines(out)
	}
	return host
}
