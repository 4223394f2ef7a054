package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/rehearse-dev/rehearse/e2e/internal/known"
	"github.com/rehearse-dev/rehearse/e2e/rehearse"
	"github.com/rehearse-dev/rehearse/internal/result"
)

// patience bounds every wait. It is no measure of speed.
const patience = 5 * time.Minute

// user is someone at a terminal, with a folder and a TMPDIR of their own.
type user struct{ dir, tmp string }

func newUser() user {
	// Ginkgo's own temporary folders are too long a path for a socket.
	tmp, err := os.MkdirTemp("", "u")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(os.RemoveAll, tmp)
	return user{dir: GinkgoT().TempDir(), tmp: tmp}
}

func (u user) start(args ...string) *gexec.Session {
	cmd := exec.Command(known.Command(), args...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), "TMPDIR="+u.tmp)
	session, err := gexec.Start(cmd, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Terminate().Wait(patience) })
	return session
}

// processes lists those whose command line names the user's TMPDIR, as the
// control plane's and every sandboxed program's do.
func (u user) processes() (found []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); bytes.Contains(line, []byte(u.tmp+"/")) {
			found = append(found, strings.ReplaceAll(string(line), "\x00", " "))
		}
	}
	return found
}

func (u user) expectNothingLeft() {
	GinkgoHelper()
	Expect(u.processes()).To(BeEmpty())
	Expect(os.ReadDir(u.tmp)).To(BeEmpty())
	Expect(os.ReadFile("/proc/self/mounts")).NotTo(ContainSubstring(u.tmp))
}

// printed reads the one JSON document of a run, and checks that it is the stored one.
func (u user) printed(session *gexec.Session) *result.Result {
	GinkgoHelper()
	var r result.Result
	Expect(json.Unmarshal(session.Out.Contents(), &r)).To(Succeed())
	r.Dir = filepath.Join(u.dir, result.DefaultDir, r.ID)
	Expect(os.ReadFile(filepath.Join(r.Dir, result.FileName))).To(Equal(session.Out.Contents()))
	return &r
}

var small = []string{"run", "traefik-extra-port", "--module", "sample", "--json"}

var _ = Describe("the command", Label("harness"), func() {
	var u user
	BeforeEach(func() { u = newUser() })

	DescribeTable("refuses bad input with 2, before it starts anything",
		func(message string, args ...string) {
			Expect(os.WriteFile(filepath.Join(u.dir, "cut.tf"), []byte("module \"k\" {\n  source = \"x\"\n  a = [\n"), 0o644)).To(Succeed())
			session := u.start(append([]string{"run", "--module", "sample"}, args...)...)
			Eventually(session, patience).Should(gexec.Exit(2))
			Expect(string(session.Err.Contents())).To(MatchRegexp(message))
			Expect(session.Out.Contents()).To(BeEmpty())
			Expect(filepath.Join(u.dir, ".rehearse")).NotTo(BeADirectory())
			u.expectNothingLeft()
		},
		Entry("an unknown scenario", `did you mean "csi-disabled"`, "csi-disable"),
		Entry("an unknown ref", `v9\.9\.9`, "default", "--version", "v9.9.9"),
		Entry("a file that does not parse", `cut\.tf:\d`, "cut.tf"),
		Entry("a --set that is not HCL", `--set`, "default", "--set", "cluster_name=[oops"),
		Entry("a --set of no input", `did you mean "disable_hetzner_csi"`, "default", "--set", "disable_hetzner_cis=true"),
		Entry("an unknown pin", `did you mean "traefik"`, "default", "--pin", "trafik=27.0.0"),
		Entry("an unknown check", `did you mean "destroy"`, "default", "--waive", "destory"),
		Entry("a date that is none", `YYYY-MM-DD`, "default", "--as-of", "01/02/2024"),
		Entry("an unknown backend", `local, kind or hetzner`, "default", "--backend", "aws"),
		Entry("an engine that is not there", `--engine`, "default", "--engine", "/no/such/tofu"),
		Entry("a results folder that cannot be made", `--results`, "default", "--results", "cut.tf/results"),
	)

	DescribeTable("stops at Ctrl-C, leaves nothing and keeps the evidence",
		func(phase string) {
			session := u.start(small...)
			Eventually(session.Err, patience, 5*time.Millisecond).Should(gbytes.Say(`s ` + phase + `\n`))
			Eventually(session.Interrupt(), patience).Should(gexec.Exit(125))
			r := u.printed(session)
			Expect(r.Interrupted).To(BeTrue())
			if phase != "set up" {
				Expect(os.ReadFile(filepath.Join(r.Dir, "terraform.log"))).To(ContainSubstring("$ init"))
			}
			u.expectNothingLeft()
		},
		Entry(nil, "set up"), Entry(nil, "plan"), Entry(nil, "apply"), Entry(nil, "destroy"),
	)

	It("names a failure before the destroy, and keeps it through a Ctrl-C", func() {
		session := u.start(append(small, "--version", "v0.1.0", "--pin", "traefik=27.0.0")...)
		Eventually(session.Err, patience, 5*time.Millisecond).Should(gbytes.Say(`Failed with chart-failed: .*\n.*s destroy\n`))
		Eventually(session.Interrupt(), patience).Should(gexec.Exit(125))
		Expect(u.printed(session).Cause.ID).To(Equal(result.ChartFailed))
	})

	It("leaves no process after kill -9, and the next run removes its folder", func() {
		session := u.start(small...)
		Eventually(session.Err, patience).Should(gbytes.Say(`s apply\n`))
		Eventually(u.processes, patience).Should(ContainElement(ContainSubstring("tofu apply")))
		session.Signal(syscall.SIGKILL).Wait(patience)
		Eventually(u.processes, patience).Should(BeEmpty())
		Expect(os.ReadDir(u.tmp)).NotTo(BeEmpty())

		Eventually(u.start("doctor"), patience).Should(gexec.Exit(0))
		u.expectNothingLeft()
	})

	It("gives two runs side by side each its own verdict, and lets a user into a kept one", func() {
		failing := u.start(append(small, "--version", "v0.3.2", "--set", "disable_hetzner_csi=true")...)
		kept := u.start(append(small, "--keep")...)

		Eventually(kept.Err, patience).Should(gbytes.Say("Ctrl-C destroys it"))
		env := regexp.MustCompile(`(?m)^  \. (\S+)$`).FindSubmatch(kept.Err.Contents())[1]
		out, err := exec.Command("sh", "-ec", fmt.Sprintf(
			`. %s; kubectl get nodes -o name; ssh k3s-agent-0 hostname; rehearse diagnose --ssh; tofu state list`,
			env)).CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", out)
		Expect(string(out)).To(ContainSubstring("node/k3s-control-plane-0\nk3s-agent-0\n"))
		Expect(string(out)).To(ContainSubstring("hcloud_server.server"))
		shown := regexp.MustCompile(`(?m)^  Evidence +(\S+)$`).FindSubmatch(kept.Err.Contents())[1]
		evidence := filepath.Join(u.dir, string(shown))
		Expect(os.ReadFile(filepath.Join(evidence, "terraform.log"))).To(ContainSubstring("Apply complete"))
		Expect(result.Read(evidence)).To(HaveField("Fingerprint", BeEmpty()), "it must not be reused")

		Eventually(kept.Interrupt(), patience).Should(gexec.Exit(0))
		Expect(u.printed(kept)).To(And(rehearse.Pass(), rehearse.PassCheck("destroy")))
		Eventually(failing, patience).Should(gexec.Exit(1))
		r := u.printed(failing)
		Expect(r).To(rehearse.FailWith("terraform-error", "hcloud-csi.yaml.tpl"))
		for file, text := range map[string]string{
			"terraform.log": "Invalid template interpolation value", "hetzner-api.log": "POST /v1/servers 201",
			"nodes/k3s-agent-0.log": "systemctl start k3s-agent", "kubernetes/events.log": "FailedScheduling",
		} {
			Expect(os.ReadFile(filepath.Join(r.Dir, file))).To(ContainSubstring(text), file)
		}
		u.expectNothingLeft()
	})

	It("runs a user's own command in a sandbox", func() {
		Expect(os.WriteFile(filepath.Join(u.dir, "main.tf"), []byte(`
terraform {
  required_providers {
    hcloud = { source = "hetznercloud/hcloud" }
  }
}
resource "hcloud_load_balancer" "mine" {
  name               = "mine"
  load_balancer_type = "lb11"
  location           = "nbg1"
}`), 0o644)).To(Succeed())
		session := u.start("sandbox", "--module", "sample", "--json", "--", "sh", "-c", "tofu init && tofu apply -auto-approve && exit 7")
		Eventually(session, patience).Should(gexec.Exit(7))
		Expect(session.Out.Contents()).To(MatchJSON(`{"exit_code": 7, "stand_ins": [], "leftovers": ["load_balancer mine"]}`))
		u.expectNothingLeft()
	})

	DescribeTable("prints one JSON document",
		func(command, part string) {
			session := u.start(command, "--json")
			Eventually(session, patience).Should(gexec.Exit(0))
			Expect(json.Valid(session.Out.Contents())).To(BeTrue())
			Expect(string(session.Out.Contents())).To(ContainSubstring(part))
		},
		Entry(nil, "list", `"name": "csi-disabled"`), Entry(nil, "doctor", `"ready": true`), Entry(nil, "version", `"result_schema": 1`),
	)

	It("completes a scenario's name", func() {
		session := u.start("__complete", "run", "csi")
		Eventually(session, patience).Should(gexec.Exit(0))
		Expect(session.Out).To(gbytes.Say("csi-disabled"))
	})
})
