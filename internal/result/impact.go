package result

import "slices"

// ImpactKind is what a later apply did to something.
type ImpactKind string

// The kinds.
const (
	Deleted     ImpactKind = "deleted"
	Replaced    ImpactKind = "replaced"
	PowerCycled ImpactKind = "power-cycled"
	Detached    ImpactKind = "detached"
	Restarted   ImpactKind = "restarted"
	Version     ImpactKind = "version"
)

// Impact is one thing that a later apply did to the running cluster, or that its plan would have done.
type Impact struct {
	Kind ImpactKind `json:"kind"`
	// Subject is a server's name, a resource's address, or the name of a program, chart or claim.
	Subject string `json:"subject"`
	// Detail continues the sentence that Subject begins.
	Detail string `json:"detail"`
}

// String is the whole sentence, without its full stop.
func (i Impact) String() string { return i.Subject + " " + i.Detail }

// BeyondImpact is a cause's evidence without the lines that the impact has too, for a page that shows both.
func (r *Result) BeyondImpact(c Cause) []string {
	return slices.DeleteFunc(slices.Clone(c.Evidence), func(line string) bool {
		return slices.ContainsFunc(r.Impact, func(i Impact) bool { return i.String() == line })
	})
}
