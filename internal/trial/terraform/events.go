package terraform

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/rehearse-dev/rehearse/internal/backend"
)

const (
	keptOutputLines = 40
	// keptPlainLines must hold all the errors of an init, from the first.
	keptPlainLines = 5000
)

// event is one line of Terraform's -json output.
type event struct {
	Type    string `json:"type"`
	Message string `json:"@message"`
	Hook    struct {
		Resource struct {
			Addr string `json:"addr"`
			Type string `json:"resource_type"`
		} `json:"resource"`
		ID          string `json:"id_value"`
		Action      string `json:"action"`
		Provisioner string `json:"provisioner"`
		Output      string `json:"output"`
	} `json:"hook"`
	Change struct {
		Resource struct {
			Addr string `json:"addr"`
		} `json:"resource"`
		Action string `json:"action"`
	} `json:"change"`
	Diagnostic struct {
		tfjson.Diagnostic
		Address string `json:"address"`
	} `json:"diagnostic"`
}

// tracker follows one command's events.
type tracker struct {
	log     io.Writer
	now     func() time.Time
	started time.Time
	// changed is called, under the lock, when an operation begins, connects, moves on or ends.
	changed func(Progress)

	mu         sync.Mutex
	operations []*Operation
	open       map[string]*Operation
	planned    planned
	summarised bool
	errors     []Diagnostic
	plain      []string // lines that were not events
	firstError time.Time
	stopped    Stop
	// own is how many errors had come when we interrupted.
	own int
}

func (t *tracker) line(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var e event
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &e) != nil {
		t.plain = append(t.plain[max(0, len(t.plain)-keptPlainLines):], text)
		t.note(text)
		return
	}
	if e.Type == "diagnostic" {
		t.diagnostic(e)
		return
	}
	t.note(e.Message)
	switch e.Type {
	case "planned_change":
		t.planned.add(e.Change.Resource.Addr, e.Change.Action)
	case "change_summary":
		t.summarised = true
	}
	// What follows an interrupt is its doing, not the module's.
	if t.stopped == NotStopped {
		t.hook(e)
	}
}

func (t *tracker) hasSummary() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.summarised
}

func (t *tracker) note(text string) {
	fmt.Fprintf(t.log, "%s %s\n", time.Now().UTC().Format("15:04:05.000"), text)
}

func (t *tracker) hook(e event) {
	address, now := e.Hook.Resource.Addr, t.now().Sub(t.started)
	op := t.open[address]
	switch {
	case e.Type == "apply_start":
		op = &Operation{Address: address, Action: e.Hook.Action, State: Running, Began: now}
		t.operations, t.open[address] = append(t.operations, op), op
	case op == nil && e.Type == "provision_progress":
		// A script's last lines can come after the event of its end.
		for _, ended := range slices.Backward(t.operations) {
			if ended.Address == address {
				ended.addOutput(e.Hook.Output)
				break
			}
		}
		return
	case op == nil:
		return
	case e.Type == "provision_start":
		op.Provisioner, op.Output = e.Hook.Provisioner, nil
	case e.Type == "provision_progress":
		for _, host := range op.addOutput(e.Hook.Output) {
			p := t.progress()
			p.Connecting = host
			t.changed(p)
		}
		return
	case e.Type == "apply_complete":
		op.State, op.Ended = Done, now
		t.planned.complete(address)
		if slices.Contains([]string{"random_string", "random_pet", "random_id"}, e.Hook.Resource.Type) {
			op.Drew = e.Hook.ID
		}
		delete(t.open, address)
	case e.Type == "apply_errored":
		op.State, op.Ended = Errored, now
		delete(t.open, address)
		if t.firstError.IsZero() {
			t.firstError = time.Now()
		}
	default:
		return
	}
	t.changed(t.progress())
}

// bastionBanner comes just before the line that names a bastion.
const bastionBanner = "Using configured bastion host"

// banner holds the starts of the lines with which Terraform reports an SSH connection.
var banner = []string{
	"Connecting to remote host via SSH", "Connected!", bastionBanner, "User: ", "Password: ",
	"Private key: ", "Certificate: ", "SSH Agent: ", "Checking Host Key: ", "Target Platform: ",
}

// addOutput returns the hosts that the text names as those of a new connection: the operation's own, and its bastion.
func (op *Operation) addOutput(text string) (connecting []string) {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		ofBastion := op.announcedBastion
		op.announcedBastion = strings.HasPrefix(line, bastionBanner)
		if host, ok := strings.CutPrefix(line, "Host: "); ok && len(op.Output) == 0 {
			known := &op.Host
			if ofBastion {
				known = &op.bastion
			}
			if host = strings.Trim(host, "[]"); host != *known { // an IPv6 address has brackets
				*known, connecting = host, append(connecting, host)
			}
			continue
		}
		starts := func(prefix string) bool { return strings.HasPrefix(line, prefix) }
		if line == "" || len(op.Output) == 0 && slices.ContainsFunc(banner, starts) {
			continue
		}
		op.Output = append(slices.DeleteFunc(op.Output, func(kept string) bool { return kept == line }), line)
		op.Output = op.Output[max(0, len(op.Output)-keptOutputLines):]
	}
	return connecting
}

func (t *tracker) progress() Progress {
	p := Progress{Done: t.planned.done, Planned: len(t.planned.left)}
	for _, op := range t.operations {
		if op.State == Running {
			p.Running, p.Hosts = append(p.Running, op.activity()), append(p.Hosts, op.scriptHost())
		}
	}
	return p
}

func (op *Operation) scriptHost() string {
	switch op.Provisioner {
	case "local-exec":
		return backend.Workstation
	case "remote-exec":
		return op.Host
	}
	return ""
}

func (t *tracker) diagnostic(e event) {
	raw := e.Diagnostic
	d := Diagnostic{Summary: raw.Summary, Detail: raw.Detail, Address: raw.Address}
	if raw.Range != nil {
		d.File, d.Line = raw.Range.Filename, raw.Range.Start.Line
	}
	if s := raw.Snippet; s != nil {
		d.Code = s.Code
		if s.Context != nil {
			d.Context = *s.Context
		}
		for _, v := range s.Values {
			d.Values = append(d.Values, v.Traversal+" "+v.Statement)
		}
	}
	text := e.Message
	if d.File != "" {
		text += fmt.Sprintf("\n  on %s line %d, in %s:\n%s", d.File, d.Line, d.Context, d.Code)
	}
	t.note(strings.TrimSpace(strings.Join(slices.Concat([]string{text}, d.Values, []string{d.Detail}), "\n")))
	if raw.Severity == tfjson.DiagnosticSeverityError {
		t.errors = append(t.errors, d)
	}
}

// stop records that we are about to interrupt.
func (t *tracker) stop(why Stop) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped, t.own = why, len(t.errors)
	t.note("rehearse interrupts Terraform: " + string(why))
}

func (t *tracker) status() (running int, firstError time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.open), t.firstError
}

func (t *tracker) outcome(command string, failed bool) *Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := &Outcome{Command: command, Started: t.started, Elapsed: t.now().Sub(t.started), Stopped: t.stopped}
	o.Failed = failed || t.stopped != NotStopped
	for _, op := range t.operations {
		o.Operations = append(o.Operations, *op)
	}
	for i, d := range t.errors {
		if t.stopped == NotStopped || i < t.own || !t.causedByInterrupt(d) {
			o.Errors = append(o.Errors, d)
		}
	}
	if failed && t.stopped == NotStopped && len(o.Errors) == 0 {
		o.Errors = plainErrors(t.plain)
	}
	return o
}

// interruptTexts are how Terraform words an error that an interrupt caused,
// where it names no resource.
var interruptTexts = []string{"execution halted", "context canceled", "operation canceled", "operation was canceled", "request cancelled", "request canceled", "interrupt"}

func (t *tracker) causedByInterrupt(d Diagnostic) bool {
	if d.Address != "" {
		return t.open[d.Address] != nil
	}
	text := strings.ToLower(d.Summary + " " + d.Detail)
	return slices.ContainsFunc(interruptTexts, func(part string) bool { return strings.Contains(text, part) })
}
