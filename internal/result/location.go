package result

import (
	"fmt"
	"strings"
)

// Origin says whose text a location is in.
type Origin string

// The origins.
const (
	InModule        Origin = "module"
	InConfiguration Origin = "configuration"
	InOverride      Origin = "override"
)

// Location is a place in the module under test, or in what the user gave.
type Location struct {
	In Origin `json:"in"`
	// File is relative to the module, or to the folder of the user's configuration.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Override names what gave a value outside those files, such as "--set ssh_port".
	Override string `json:"override,omitempty"`
}

// Short is file:line, or the override.
func (l Location) Short() string {
	if l.In == InOverride {
		return l.Override
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

// String also says whose file it is.
func (l Location) String() string {
	switch l.In {
	case InModule:
		return "the module's " + l.Short()
	case InConfiguration:
		return "your " + l.Short()
	default:
		return l.Short()
	}
}

// Where lists a cause's locations on one line. It is empty where there are none.
func (c Cause) Where() string {
	var places []string
	for _, l := range c.Locations {
		places = append(places, l.String())
	}
	return strings.Join(places, ", ")
}

// Located is the summary, followed by the locations. A sole location that opens the summary is not repeated.
func (c Cause) Located() string {
	if len(c.Locations) == 0 {
		return c.Summary
	}
	first, _, _ := strings.Cut(c.Summary, " ")
	if l := c.Locations[0]; len(c.Locations) == 1 && strings.TrimSuffix(first, ":") == l.Short() {
		return l.String() + strings.TrimPrefix(c.Summary, l.Short())
	}
	return c.Summary + " See " + c.Where() + "."
}
