package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/judge/snapshot"
	"github.com/rehearse-dev/rehearse/internal/kubehetzner"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

var (
	k3sFatal = regexp.MustCompile(`(?i)level=fatal|\bFATA\[|\bError: |kubelet exited|failed to validate kubelet|unknown flag|flag provided but not defined|` +
		`password rejected|not authorized|Unable to register node.* is invalid|token CA hash|unknown 'kubernetes\.io'|` +
		`ExecStartPost=\S+ failed`)
	// fatalReason picks, from the many lines of a crash, the one that says why.
	fatalReason = regexp.MustCompile(`(?i)failed to validate|unknown flag|not defined|unknown 'kubernetes\.io'|password rejected|invalid`)
	logMessage  = regexp.MustCompile(`(?:msg|err)="((?:[^"\\]|\\.)*)"|\bError: (.*)|^\w{3} +\d+ [\d:]+ \S+ \S+: (.*)`)
	// componentExit is k3s ending with one of Kubernetes' programs.
	componentExit = regexp.MustCompile(`\b(kubelet|kube-proxy|apiserver|controller-manager|scheduler) exited: `)
	// registration matches the kubelet's complaints about how a node describes itself.
	registration = regexp.MustCompile(`node.labels|register.with.taints|register node|cannot reserve|--(kube|system)-reserved: `)
	labelList    = regexp.MustCompile(`(labels specified with --node-labels).*`)
)

// rejectedNodes finds machines whose k3s gives up, or is turned away.
func (dg *diagnosis) rejectedNodes() []candidate {
	var candidates []candidate
	for _, m := range dg.members {
		host, asked := dg.s.Host(m.Name)
		_, down := dg.down(m)
		awaitsCloud := m.Node != nil && m.Node.Ready && m.Node.Uninitialized()
		if !asked || down || host.State == "active" || awaitsCloud {
			continue
		}
		cand, found := dg.rejection(m, host)
		if !found {
			continue
		}
		cand.explains = dg.affectedChecks(clusterChecks()...)
		// An agent cannot join a cluster that is not there, and a server exits while etcd has no quorum.
		cand.secondary = m.Role == kubehetzner.Agent && !dg.s.Nodes.Read || dg.lostQuorum() != nil
		candidates = append(candidates, cand)
	}
	slices.SortStableFunc(bySignature(candidates), func(a, b candidate) int { return cmp.Compare(rank(a.secondary), rank(b.secondary)) })
	return candidates
}

// rejection finds the line with which a machine's k3s gave up.
func (dg *diagnosis) rejection(m snapshot.Member, host snapshot.Host) (candidate, bool) {
	fatal := slicex.Filter(host.Journal.Lines, k3sFatal.MatchString)
	line := cmp.Or(lastMatch(fatal, fatalReason), strings.Join(tail(fatal, 1), ""))
	said := journalMessage(line)
	kind := result.NodeRejected
	if componentExit.MatchString(strings.Join(tail(fatal, 1), "")) && !registration.MatchString(said) {
		kind = result.ProgramFailed
	}
	cand := candidate{Cause: cause(kind, dg.normalize(labelList.ReplaceAllString(said, "$1"))), errorText: line}
	cand.Summary = fmt.Sprintf("%s does not start on %s: %s.", host.Unit, m.Name, strings.TrimRight(said, "."))
	cand.Evidence = append([]string{fmt.Sprintf("%s on %s is %s", host.Unit, m.Name, host.State), m.Name + ": " + line}, dg.waitEvidence()...)
	cand.Advice = dg.advise(nodeTips, said)
	return cand, line != ""
}

// journalMessage is a line of k3s's journal without its headers.
func journalMessage(line string) string {
	said := cmp.Or(group(logMessage, line), line)
	if strings.HasPrefix(said, `time="`) { // k3s's own header, within the journal's
		said = cmp.Or(group(logMessage, said), said)
	}
	return strings.ReplaceAll(said, `\"`, `"`)
}

func rank(later bool) int {
	if later {
		return 1
	}
	return 0
}

func (dg *diagnosis) uninitialized() []snapshot.Member {
	return slicex.Filter(dg.members, func(m snapshot.Member) bool { return m.Node != nil && m.Node.Uninitialized() })
}

var (
	noInstance      = regexp.MustCompile(`(?i)instance ?not ?found|no matching server|server not found`)
	addressMismatch = regexp.MustCompile(`(?i)failed to get node address|node ip .* (is not valid|not found)|failed to find kubelet node IP`)
)

// unmatchedNodes finds nodes that a running cloud controller will not initialise.
func (dg *diagnosis) unmatchedNodes() []candidate {
	var log []string
	running := false
	for _, p := range dg.s.CloudControllers() {
		log, running = append(log, p.Log.Lines...), running || p.Ready
	}
	var candidates []candidate
	for _, m := range dg.uninitialized() {
		about := slicex.Filter(log, func(line string) bool { return mentions(line, m.Node.Name) })
		if cand, found := dg.unmatched(m, about, running); found {
			cand.Evidence = slices.Concat([]string{"node " + m.Node.Name + " has the uninitialized taint"}, cand.Evidence, dg.waitEvidence())
			cand.explains = dg.affectedChecks(clusterChecks()...)
			candidates = append(candidates, cand)
		}
	}
	return bySignature(candidates)
}

func (dg *diagnosis) unmatched(m snapshot.Member, log []string, running bool) (candidate, bool) {
	node, server := m.Node.Name, m.Name
	if near, ok := dg.s.ServerNear(m); ok {
		server = near.Name
	}
	miss, mismatch, refused := lastMatch(log, noInstance), lastMatch(log, addressMismatch), lastMatch(log, apiCode)
	var cand candidate
	switch {
	case server != node && strings.EqualFold(server, node) && (miss != "" || running && len(log) == 0):
		cand.Cause = cause(result.InstanceNotFound, "the names of node and server differ in case")
		cand.Summary = fmt.Sprintf("The cloud controller finds no server for node %s. The server is named %s: k3s puts a node's name in lower case, and the look-up is exact.", node, server)
		cand.Evidence = append([]string{"the nearest server is " + server}, prefixed("cloud controller", miss)...)
		cand.Advice = "Write the names of the pool and the cluster in lower case. Renaming a pool replaces its servers."
	case miss != "":
		cand.Cause = cause(result.InstanceNotFound, "no server has the node's name")
		cand.Summary = fmt.Sprintf("The cloud controller finds no server for node %s, so the node stays uninitialized.", node)
		cand.Evidence = prefixed("cloud controller", miss)
		cand.Advice = "Give the node its server's exact name, and check that the controller's credentials are for the project that holds the server."
	case mismatch != "":
		cand.Cause = cause(result.NodeRejected, "the node's IP is not one of its server's")
		cand.Summary = fmt.Sprintf("The cloud controller rejects node %s, whose node-ip is not among its server's addresses.", node)
		cand.Evidence = prefixed("cloud controller", mismatch)
		cand.Advice = "Check that the server is attached to the network that the controller is set to use, and that node-ip is its address there."
	case refused != "":
		cand = dg.refusal("the cloud controller", "cloud controller", cmp.Or(group(logMessage, refused), refused))
		cand.Signature = cause(result.CloudRefused, "cloud controller", group(apiCode, refused)).Signature
	default:
		return cand, false
	}
	return cand, true
}
