package diagnose_test

import (
	"testing"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/judge/snapshot"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/trial/terraform"
)

func TestGaps(t *testing.T) {
	type E = standin.Entry
	with := func(happens func(*world), entries ...E) func(*world) {
		return func(w *world) { happens(w); w.StandIns = entries }
	}
	download := E{Kind: standin.URL, Name: "https://get.example.com/v1.2.3/tool.sh", Missing: true}
	command := E{Kind: standin.Command, Name: "zypper", Missing: true, Node: "elsewhere"}
	provider := E{Kind: standin.Provider, Name: "hcloud", Detail: "1.68.0 for 1.47.0"}
	rejected := func(w *world) {
		w.failsEarly("plan", terraform.Diagnostic{Summary: "Invalid Attribute Combination", Detail: "No.", Context: `resource "hcloud_primary_ip" "a"`})
	}
	required := func(w *world) {
		w.failsEarly("plan", terraform.Diagnostic{Summary: "Missing required argument", Context: `resource "hcloud_primary_ip" "a"`,
			Detail: `The argument "assignee_type" is required, but no definition was found.`})
	}
	const noTool = "not-simulated: url get.example.com tool.sh"
	tell(t, []story{
		{name: "a gap that blocked nothing", happens: with(func(*world) {}, download, command)},
		{name: "a user's download", happens: with(func(w *world) {
			w.written("", "preinstall_exec = curl "+download.Name)
			w.exits("agents", 1, 56, "curl: (56) CONNECT tunnel failed")
		}, command, download),
			signatures: are(noTool), says: are(download.Name, "preinstall_exec=[]")},
		{name: "a download in a deployment command", happens: with(func(w *world) {
			w.written("", "extra_kustomize_deployment_commands = "+download.Name)
			w.exits("kustomization_user_deploy", 0, 1, `error: unable to read URL "`+download.Name+`", server reported 502 Bad Gateway`)
		}, download), signatures: are(noTool), says: are(`extra_kustomize_deployment_commands=""`)},
		{name: "a command by name", happens: with(func(w *world) { w.exits("agents", 1, 127, "/tmp/x.sh: line 3: zypper: command not found") }, command),
			signatures: are("not-simulated: command zypper")},
		{name: "a quiet failure on that node", happens: func(w *world) {
			w.exits("agents", 1, 1, "giving up")
			w.StandIns = []E{{Kind: standin.Command, Name: "zypper", Missing: true, Node: w.Intent.Servers[1].Name}}
		}, signatures: are("not-simulated: command zypper")},
		{name: "a failure on another node", happens: with(func(w *world) { w.exits("agents", 1, 1, "giving up") }, command, download),
			signatures: are("script-failed: agents: status 1: giving up")},
		{name: "an unknown cause", happens: with(func(w *world) { w.Nodes.Items[1].Ready = false }, command), signatures: are("not-simulated: command zypper")},
		{name: "a clear cause among gaps", happens: with(extraPort, command, download, provider, E{Kind: standin.Chart, Name: "cert-manager"}), signatures: are(boolIndexed)},
		{name: "a true 404 among gaps", happens: with(missingAsset,
			E{Kind: standin.Command, Name: "git", Missing: true}, E{Kind: standin.URL, Name: "https://github.com/o/r/info/refs", Missing: true}),
			signatures: are("manifest-failed: cannot load r-hub.yaml")},
		{name: "a clear cause, and a gap besides", happens: with(func(w *world) { extraPort(w); w.helmFails("cilium", "Error: no") }, E{Kind: standin.Chart, Name: "cilium"}),
			signatures: are(boolIndexed, "not-simulated: chart cilium")},
		{name: "an error in a stand-in chart", happens: with(extraPort, E{Kind: standin.Chart, Name: "traefik"}), signatures: are("not-simulated: chart traefik")},
		{name: "an error in a real chart that lacks a dependency", happens: with(extraPort, E{Kind: standin.Chart, Name: "traefik", Omitted: "crds"}),
			signatures: are(boolIndexed)},
		{name: "an error about that dependency", happens: with(func(w *world) { w.helmFails("traefik", "Error: no values for crds") },
			E{Kind: standin.Chart, Name: "traefik", Omitted: "hub crds"}), signatures: are("not-simulated: chart traefik")},
		{name: "values that no chart could read", happens: with(func(w *world) {
			w.helmFails("traefik", "Error: INSTALLATION FAILED: failed to parse /config/values-01.yaml: error converting YAML to JSON: yaml: line 7: did not find expected key")
		}, E{Kind: standin.Chart, Name: "traefik"}), signatures: are("chart-failed: traefik: the values do not parse: yaml: did not find expected key"), says: are("line 7")},
		{name: "a substituted provider's schema", happens: with(rejected, provider), signatures: are("not-simulated: provider hcloud"), says: are("1.68.0 for 1.47.0")},
		{name: "the right provider's schema", happens: rejected, signatures: are("terraform-error: hcloud_primary_ip.a: Invalid Attribute Combination: No")},
		{name: "an argument that only a substituted provider requires", happens: with(required, provider), signatures: are("not-simulated: provider hcloud")},
		{name: "an argument that the right provider requires", happens: required, signatures: are(
			`terraform-error: hcloud_primary_ip.a: Missing required argument: The argument "assignee_type" is required, but no definition was found`)},
		{name: "an argument that only a substituted provider has retired", happens: with(func(w *world) {
			w.failsEarly("plan", terraform.Diagnostic{Summary: "The datacenter attribute is no longer supported", Address: "hcloud_server.a"})
		}, provider), signatures: are("not-simulated: provider hcloud")},
		{name: "a look-up that finds nothing, with a substituted provider", happens: with(func(w *world) {
			w.failsEarly("plan", terraform.Diagnostic{Summary: "no server type found with name cx1", Address: "module.k.data.hcloud_server_type.a"})
		}, provider), signatures: are("cloud-refused: hcloud_server_type: no server type found with name cx1")},
		{name: "an expression beside a substituted provider", happens: with(func(w *world) {
			w.failsEarly("plan", terraform.Diagnostic{Summary: "Invalid index", Context: `resource "hcloud_server" "a"`})
		}, provider), signatures: are("terraform-error: hcloud_server.a: Invalid index")},
		{name: "no node for a pod, beside an autoscaler", happens: with(func(w *world) {
			w.helmFails("traefik", "Error: INSTALLATION FAILED: failed pre-install: timed out waiting for the condition")
			w.Pods.Items = append(w.Pods.Items, snapshot.Pod{
				Ref: snapshot.Ref{Namespace: "traefik", Name: "traefik-hook-x"}, Workload: "traefik-hook", Unschedulable: "0/2 nodes are available: 2 Insufficient cpu.",
			})
			w.waitsForAddress()
		}, E{Kind: standin.Feature, Name: "cluster autoscaler"}), signatures: are("pod-unschedulable: traefik-hook: too little CPU or memory")},
		{name: "a missing provider", happens: with(func(w *world) {
			w.failsEarly("init", terraform.Diagnostic{Summary: "Failed to query available provider packages", Detail: "provider loafoe/ssh was not found"})
		}, E{Kind: standin.Provider, Name: "ssh", Missing: true}), signatures: are("not-simulated: provider ssh")},
		{name: "an endpoint", happens: with(func(w *world) { w.refused("hcloud_zone", "POST /v1/zones is not simulated (not_simulated)") },
			E{Kind: standin.Endpoint, Name: "POST /v1/zones", Missing: true}), signatures: are("not-simulated: endpoint POST /v1/zones")},
		{name: "no capacity", happens: func(w *world) { w.refused("hcloud_server", "error during placement (resource_unavailable)") },
			signatures: are("not-simulated: Hetzner has no capacity")},
		{name: "a quota", happens: func(w *world) { w.refused("hcloud_server", "server limit reached (resource_limit_exceeded)") },
			signatures: are("not-simulated: the project's quota is used up")},
		{name: "a full placement group", happens: func(w *world) {
			w.refused("hcloud_server", "placement group 4 contains already 10 servers (service_error)")
		},
			signatures: are("cloud-refused: hcloud_server: service_error: placement group N contains already N servers")},
		{name: "an outage, and what it left", happens: func(w *world) {
			w.refused("hcloud_server", "hcloud: server responded with status code 503")
			w.Leftovers = []backend.Leftover{{Kind: "server", Name: "a"}}
		}, signatures: are("not-simulated: Hetzner's API is out of order", "leak: server")},
		{name: "a provider dies", happens: func(w *world) { w.refused("hcloud_server", "Plugin did not respond") }, signatures: are("not-simulated: a process crashed or was killed")},
		{name: "Terraform is killed", happens: func(w *world) { w.failsEarly("plan") }, signatures: are("not-simulated: a process crashed or was killed")},
		{name: "Terraform ends with no error", happens: func(w *world) { w.failsEarly("plan", terraform.Diagnostic{Summary: terraform.Crashed}) },
			signatures: are("not-simulated: a process crashed or was killed")},
		{name: "too large a file", happens: func(w *world) { w.exits("agents", 1, 153, "File size limit exceeded") },
			signatures: are("not-simulated: a program reached the sandbox's limit on file size or memory")},
		{name: "a full disk", happens: func(w *world) { w.exits("agents", 1, 1, "cp: No space left on device") }, signatures: are("not-simulated: the disk is full")},
		{name: "a real server's full disk", happens: func(w *world) {
			w.RealServers = true
			w.exits("agents", 1, 1, "cp: No space left on device")
		}, signatures: are("script-failed: agents: status 1: cp: No space left on device")},
		{name: "this machine's full disk, beside real servers", happens: func(w *world) {
			w.RealServers = true
			w.exits("mine", 0, 1, "cp: No space left on device")
			w.Last().Operations[0].Provisioner = "local-exec"
		}, signatures: are("not-simulated: the disk is full")},
		{name: "a cluster out of reach", happens: func(w *world) { *w.Snapshot = snapshot.Snapshot{Terraform: w.Terraform, Intent: w.Intent} },
			signatures: are("not-simulated: the cluster could not be observed")},
	})
}
