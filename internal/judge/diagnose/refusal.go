package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/backend"
	"github.com/rehearse-dev/rehearse/internal/judge/source"
	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

var (
	// apiCode is an error's code as hcloud-go and the provider print it.
	apiCode = regexp.MustCompile(`\(([a-z]+(?:_[a-z]+)+|protected|conflict|locked|forbidden|unauthorized|maintenance|timeout|unavailable)(?:, [\w-]+)?\)|Error code: (\w+)`)
	// notAvailable matches the provider's errors about things that Hetzner does not offer.
	notAvailable = regexp.MustCompile(`(?i)(server.type|image|location|datacenter|network|ssh.key|load.balancer)\b[^.]*` +
		`(not found|unavailable|deprecated|no longer|not available)|no \w+( \w+)? found|resource \(\w+\) was not found|resource not found`)
	// expressionError matches Terraform's own errors about an expression, in any block.
	expressionError = regexp.MustCompile(`^(Invalid (index|function argument|template|operand|for_each|count|value for|reference|expression)|` +
		`Error in function call|Call to unknown function|Attempt to |Reference to |Inconsistent conditional|Operation failed|` +
		`Iteration over|Null |Cycle|.*condition failed)`)
	// operationName is one of the steps that Hetzner's controller puts before an error.
	operationName = regexp.MustCompile(`(?i)Error (syncing|updating) load balancer[^:]*: |failed to (ensure|update) load balancer[^:]*: |\b(hcloud|hcops)/[\w.]+: `)
)

func refusedByCloud(f failure) bool {
	if !strings.HasPrefix(f.resource(), "hcloud_") || expressionError.MatchString(f.Summary) {
		return false
	}
	// A provider's own validation can sound like the API. During a plan, only a data source looks things up there.
	validation := schemaError.MatchString(f.Summary) || f.outcome.Command == "plan" && !f.inDataSource()
	return apiCode.MatchString(f.text()) || !validation && notAvailable.MatchString(f.text())
}

// refusal is a candidate for an error of Hetzner's API.
func (dg *diagnosis) refusal(who, subject, message string) candidate {
	code := group(apiCode, message)
	said := strings.Join(strings.Fields(operationName.ReplaceAllString(message, "")), " ")
	gist := apiCode.ReplaceAllString(said, "")
	kind, _, _ := strings.Cut(subject, ".")
	cand := candidate{Cause: cause(result.CloudRefused, kind, code, dg.normalize(gist)), errorText: message}
	cand.Summary = fmt.Sprintf("Hetzner refused %s: %s.", who, strings.TrimRight(said, "."))
	cand.Evidence = []string{who + ": " + message}
	cand.Advice = dg.advise(refusalTips, subject+": "+said)
	if externalFailure(message) == overQuota {
		cand.Advice = "Free some of the project's resources, or ask Hetzner to raise its limit."
	}
	return cand
}

// opaque matches the errors that a provider gives, or leads to, without the API's reason.
var opaque = regexp.MustCompile(`^$|^Provider (produced|returned) `)

// actionStems are the words of the API's actions for the resources that are named otherwise.
var actionStems = map[string]string{"attachment": "tach", "assignment": "assign"}

// swallowed returns the API's refusal behind an error that does not give its code.
func (dg *diagnosis) swallowed(f failure) (backend.Refusal, bool) {
	kind, _, _ := strings.Cut(f.resource(), ".")
	fitting := slicex.Filter(dg.Refusals, func(r backend.Refusal) bool {
		// A resource such as hcloud_server_network stands for the actions on a server that are about a network.
		part, ofKind := strings.CutPrefix(kind, "hcloud_"+r.Kind)
		part = strings.TrimPrefix(part, "_")
		during := !r.At.Before(f.outcome.Started) && !r.At.After(f.outcome.Started.Add(f.outcome.Elapsed))
		own := opaque.MatchString(f.Summary) && (part != "" || r.Action == f.op.Action)
		return ofKind && during && r.Code != "not_found" && strings.Contains(r.Action, cmp.Or(actionStems[part], part)) &&
			(own || strings.Contains(f.text(), r.Message))
	})
	// Where instances were refused for different reasons, nothing says which is this one's.
	if f.op.Provisioner != "" || len(slicex.FirstOfEach(fitting, func(r backend.Refusal) string { return r.Code })) != 1 {
		return backend.Refusal{}, false
	}
	return fitting[0], true
}

func worded(r backend.Refusal) string { return fmt.Sprintf("%s (%s)", r.Message, r.Code) }

// swallowedCandidate explains an error by the refusal that the provider kept to itself.
func (dg *diagnosis) swallowedCandidate(f failure, r backend.Refusal) candidate {
	cand := dg.refusal(f.name(), f.resource(), worded(r))
	cand.Summary += " The provider does not pass that on."
	cand.Evidence = []string{fmt.Sprintf("the API, to %s of %s %s: %s", r.Action, r.Kind, r.Name, worded(r)), f.ending()}
	// Such an error has no place, so the resource's block is looked for.
	header := `resource "` + strings.Replace(f.resource(), ".", `" "`, 1) + `"`
	cand.refused = []source.Term{source.Matching(`^NAME`, header).In(source.Everywhere)}
	if f.Summary != "" {
		cand.Evidence[1] = errorEvidence(f)[0]
	}
	return cand
}
