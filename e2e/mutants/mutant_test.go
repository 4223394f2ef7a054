//go:build upstream

package mutants_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// mutant is one substitution in one of the module's files.
type mutant struct {
	Name string `json:"name"`
	File string `json:"file"`
	// Find is a regular expression that must match once. Replace takes the place of its first group, or of the whole
	// match where it has none, and is plain text.
	Find    string `json:"find"`
	Replace string `json:"replace"`
	// Scenario is a bundled one that shows the harm, by default "default".
	Scenario string `json:"scenario"`
	// Harm says what happens on a real cluster. A change without it is harmless, and must pass.
	Harm string `json:"harm"`
	// Escapes says why rehearse does not stop a harmful change yet.
	Escapes string `json:"escapes"`
}

func (m mutant) scenario() string { return cmp.Or(m.Scenario, "default") }

// apply changes a copy of the module.
func (m mutant) apply(module string) error {
	path := filepath.Join(module, m.File)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	find, err := regexp.Compile(m.Find)
	if err != nil {
		return err
	}
	matches := find.FindAllSubmatchIndex(text, -1)
	if len(matches) != 1 {
		return fmt.Errorf("%s matches %d places in %s, and must match one", m.Find, len(matches), m.File)
	}
	span := matches[0][2*min(find.NumSubexp(), 1):]
	if string(text[span[0]:span[1]]) == m.Replace {
		return fmt.Errorf("%s changes nothing", m.Name)
	}
	return os.WriteFile(path, fmt.Append(nil, string(text[:span[0]]), m.Replace, string(text[span[1]:])), 0o644)
}
