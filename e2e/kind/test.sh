#!/usr/bin/env bash
# Runs the suite on the kind backend, with no container registry.
#
#   e2e/kind/test.sh              three scenarios of the sample and kill -9, then the backend's own tests
#   e2e/kind/test.sh COMMAND…     that command, with the same engine and node image
#
# It needs root on Debian, on x86-64. It installs Podman and builds the node image once. The
# engine, the nodes and the command then run in network, mount and PID namespaces of their own.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
repository=${here%/e2e/kind}
state=${REHEARSE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/rehearse}/kind
recipe=$(cat "$here"/{image.sh,private-sysctls.sh,etcd/main.go} <(grep -E 'sigs.k8s.io/kind |etcd/server' "$repository/go.mod") | sha256sum)
image=localhost/rehearse-node:${recipe:0:12}
archive=$state/node-${recipe:0:12}.tar

refuse() {
	echo "$0: $*" >&2
	exit 2
}

install_packages() {
	local packages=(podman netavark aardvark-dns runc iptables iproute2 debootstrap jq)
	((EUID == 0)) || refuse "this needs root. With Docker or Podman of your own, run: make e2e BACKEND=kind"
	command -v apt-get >/dev/null || refuse "this needs Debian. Elsewhere, install Docker or Podman and run: make e2e BACKEND=kind"
	command -v micromamba >/dev/null || refuse "this needs micromamba on PATH, to install Kubernetes from conda-forge"
	if ! dpkg --status "${packages[@]}" >/dev/null 2>&1; then
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "${packages[@]}"
	fi
	mkdir -p /lib/modules # kind mounts it
}

# fetch does all that needs the network, which the namespaces do not have.
fetch() (
	cd "$repository"
	go mod download
	go run ./e2e/kind/tools
	if [[ ! -e $archive ]]; then
		echo "Building the node image (once, some minutes)" >&2
		rm -f "$state"/node-*.tar
		unshare --mount --pid --fork --kill-child --mount-proc "$here/image.sh" "$archive" >&2
	fi
)

# start_engine sets up a Podman that shares nothing with the machine's own.
start_engine() {
	ip link set lo up
	mount -t tmpfs tmpfs /run
	mount -t tmpfs tmpfs /dev/shm
	mkdir -p /run/engine/bin
	cat >/run/engine/storage.conf <<-END
		[storage]
		driver = "overlay"
		graphroot = "$state/storage"
		runroot = "/run/engine/storage"
	END
	# With no DNS server named, Podman gives containers public ones.
	cat >/run/engine/containers.conf <<-END
		[containers]
		cgroups = "no-conmon"
		dns_servers = ["10.89.0.1"]
		default_ulimits = []
		[network]
		network_backend = "netavark"
		network_config_dir = "/run/engine/networks"
		[engine]
		runtime = "runc"
		cgroup_manager = "cgroupfs"
		events_logger = "none"
	END
	cat >/run/engine/bin/podman <<-END
		#!/bin/sh
		[ "\$1" = run ] && shift && set -- run --cgroup-parent="$REHEARSE_KIND_CGROUP" "\$@"
		exec $(command -v podman) "\$@"
	END
	chmod +x /run/engine/bin/podman
	export PATH=/run/engine/bin:$PATH CONTAINERS_CONF=/run/engine/containers.conf CONTAINERS_STORAGE_CONF=/run/engine/storage.conf
	export KIND_EXPERIMENTAL_PROVIDER=podman REHEARSE_KIND_IMAGE=$image REHEARSE_OFFLINE=1

	podman rm --all --force --volumes >/dev/null # of a run that was killed
	podman volume prune --force >/dev/null
	podman network create --subnet 10.89.0.0/24 kind >/dev/null
	if ! podman image exists "$image"; then
		podman rmi --all --force >/dev/null
		podman import --quiet --change 'ENV container=docker' --change 'STOPSIGNAL 37' \
			--change 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin' \
			--change 'ENTRYPOINT ["/usr/local/bin/private-sysctls", "/usr/local/bin/entrypoint", "/sbin/init"]' \
			"$archive" "$image" >/dev/null
	fi
}

# expect CAUSE SCENARIO [VARIABLE=VALUE]… runs one scenario of the sample. CAUSE is none for a pass.
expect() {
	local cause=$1 scenario=$2 results=$results/$2 status=0 found
	shift 2
	make e2e BACKEND=kind MODULE=sample SCENARIO="$scenario" RESULTS="$results" JUNIT="$results/junit.xml" "$@" || status=$?
	found=$(jq -r '"\(.backend) \(.verdict) \(.cause.id // "none")"' "$results"/*/result.json)
	case "$found, make: $status" in
	"kind pass $cause, make: 0") jq -e '.checks[] | select(.name == "lb-traffic") | .status == "pass"' "$results"/*/result.json >/dev/null ;;
	"kind fail $cause, make: "*) ;;
	*) false ;;
	esac || { echo "FAIL: $scenario should give the cause $cause, and gave: $found (make: $status)" >&2; return 1; }
	echo "ok: $scenario: $found"
}

# killed ends a run with kill -9 once a command like $1 has begun, and waits for its containers to go.
killed() {
	local pid tries
	make build
	bin/rehearse run default --module sample --backend kind --results "$results/killed" &
	pid=$!
	until grep -qas -- "$1" /proc/[0-9]*/cmdline; do
		kill -0 "$pid" || return 1
		sleep 0.02
	done
	kill -9 "$pid"
	for ((tries = 0; tries < 180; tries++)); do
		[[ $(podman ps --all --quiet; podman volume ls --quiet; ls "$state/leases") ]] || { echo "ok: kill -9 left nothing"; return; }
		sleep 1
	done
	echo "FAIL: kill -9 left a container, a volume or a lease" >&2
	return 1
}

suite() {
	local results failed=0
	cd "$repository"
	mkdir -p .rehearse
	results=$(mktemp -d "$repository/.rehearse/kind-XXXXXX")
	expect none default || failed=1
	echo "The next run has a fault, so its specs must fail."
	expect terraform-error csi-disabled VERSION=v0.3.1 || failed=1
	expect lb-name-conflict lb-switch || failed=1
	killed 'kind[.]role=control-plane' || failed=1
	killed 'conmon.*-[w]orker' || failed=1
	go test -vet=off -count=1 -timeout=30m -tags=engine -run=OnAnEngine ./internal/backend/kind/ || failed=1
	return "$failed"
}

# own_cgroup prints the cgroup that limits this process's memory.
own_cgroup() {
	awk -F: '$2 == "memory" {v1 = $3} $1 == 0 {v2 = $3} END {print v1 ? v1 : v2}' /proc/self/cgroup
}

# remove_cgroups removes the nodes' cgroups, and the parents that only they needed.
remove_cgroups() {
	local hierarchy parent
	for hierarchy in /sys/fs/cgroup /sys/fs/cgroup/*; do
		[[ -d $hierarchy$REHEARSE_KIND_CGROUP ]] || continue
		find "$hierarchy$REHEARSE_KIND_CGROUP" -depth -type d -delete || true
	done
	for parent in "${new_parents[@]}"; do
		rmdir "$parent" 2>/dev/null || true
	done
}

if [[ ${1-} == --inside ]]; then
	shift
	start_engine
	(($#)) || set -- suite
	status=0
	"$@" || status=$?
	if [[ $(podman ps --all --quiet) ]]; then
		echo "$0: containers were left behind:" >&2
		podman rm --all --force --volumes >&2
		((status)) || status=1
	fi
	exit "$status"
fi

install_packages
mkdir -p "$state"
exec 9>"$state/lock"
flock 9
fetch

caller=$(own_cgroup)
export REHEARSE_KIND_CGROUP=${caller%/}/rehearse-kind-$$
new_parents=()
while [[ ${caller%/} ]]; do
	for hierarchy in /sys/fs/cgroup/*; do
		[[ -e /sys/fs/cgroup/cgroup.procs || -d $hierarchy$caller ]] || new_parents+=("$hierarchy$caller")
	done
	caller=${caller%/*}
done
trap remove_cgroups EXIT
unshare --net --mount --pid --fork --kill-child --mount-proc "$0" --inside "$@" 9>&-
