package summary

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/result"
	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/slicex"
)

const (
	// shownUnchecked is how many stand-ins get a line of their own.
	shownUnchecked = 12
	// uncheckedWidth is where their lines wrap outside a terminal.
	uncheckedWidth = 100
)

// routine matches the names that the module's defaults bring into most runs. One that it misses is only shown higher.
var routine = regexp.MustCompile(`^(SELinux|unit k8s-selinux-policy|ping$|NetworkManager's|cloud-init's resolv_conf|` +
	`verification of (k3s|rke2)'s|k3s advertise-address|the cloud controller's routes|rules\.destination_ips|` +
	`system-upgrade-crd|(cert-manager|csi|hcloud-csi|klipper|mirrored)-[a-z-]+$|livenessprobe$)`)

// NotChecked puts the stand-ins on short lines: first what is missing, then what the user's own settings and charts
// bring, then the programs, and all the rest in a few words.
func NotChecked(standIns []string) []string {
	var missing, own, programs, usual []string
	nearby := map[standin.Kind][]string{}
	for _, e := range standin.Itemize(standIns) {
		text := strings.TrimPrefix(e.String(), string(standin.Feature)+" ")
		switch isProgram := e.Kind == standin.Program; {
		case e.Missing:
			missing = append(missing, text)
		case e.Kind == standin.Provider, isProgram && strings.HasPrefix(e.Detail, standin.CheckedBy):
			nearby[e.Kind] = append(nearby[e.Kind], e.Name)
		case e.Kind != standin.Chart && routine.MatchString(e.Name):
			usual = append(usual, e.Name)
		case isProgram && !strings.Contains(e.Name, " "):
			programs = append(programs, e.Name)
		default:
			own = append(own, text)
		}
	}
	lines := slices.Concat(missing, own)
	if more := len(lines) - shownUnchecked; more > 0 {
		lines = append(lines[:shownUnchecked], fmt.Sprintf("%d more of that kind", more))
	}
	if len(programs) > 0 {
		lines = append(lines, "the input of "+strings.Join(onceEach(programs), ", "))
	}
	var counts []string
	for _, kind := range []standin.Kind{standin.Program, standin.Provider} {
		if names := onceEach(nearby[kind]); len(names) > 0 {
			counts = append(counts, count(len(names), string(kind)))
		}
	}
	if len(counts) > 0 {
		lines = append(lines, strings.Join(counts, " and ")+" at nearby versions")
	}
	if len(usual) > 0 {
		lines = append(lines, count(len(onceEach(usual)), "thing")+" that most runs leave out; "+result.FileName+" lists all")
	}
	return lines
}

// onceEach returns distinct names. Several versions of one program become its bare name.
func onceEach(names []string) []string {
	versions := map[string]int{}
	for _, name := range slicex.Distinct(names) {
		program, _, _ := strings.Cut(name, "/")
		versions[program]++
	}
	return slicex.Distinct(slicex.Map(names, func(name string) string {
		if program, _, _ := strings.Cut(name, "/"); versions[program] > 1 {
			return program
		}
		return name
	}))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
