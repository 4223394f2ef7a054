//go:build linux

package shell_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/rehearse-dev/rehearse/internal/host/settings"
	"github.com/rehearse-dev/rehearse/internal/host/toolchain"
)

func TestAPowerOffSparesAProcessThatHasAnEndedScriptsID(t *testing.T) {
	if os.Getpid() != 1 {
		// Only in a namespace of our own can we choose the next id.
		tools := must(toolchain.Ensure(t.Context(), must(settings.FromEnv()).Cache, os.Stderr))
		out, err := exec.Command(tools.Path("unshare"), "--user", "--map-root-user", "--pid", "--fork", "--mount-proc",
			os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$").CombinedOutput()
		NewWithT(t).Expect(err).NotTo(HaveOccurred(), "%s", out)
		t.Logf("%s", out)
		return
	}
	const lastID = "/proc/sys/kernel/ns_last_pid"
	if _, err := os.Stat(lastID); err != nil {
		t.Skip("this kernel does not let us choose a process's id")
	}
	m := newMachine(t, nil)
	var powerOff context.CancelFunc
	var bystander *exec.Cmd
	// A new thread of ours may take the id first and keep it, so each try has a script of its own.
	m.Eventually(func() bool {
		var lifetime context.Context
		lifetime, powerOff = context.WithCancel(t.Context())
		t.Cleanup(powerOff)
		id := endedGroup(lifetime, t, m)
		m.Expect(os.WriteFile(lastID, []byte(strconv.Itoa(id-1)), 0)).To(Succeed())
		bystander = exec.CommandContext(t.Context(), "sleep", "600")
		bystander.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		m.Expect(bystander.Start()).To(Succeed())
		return bystander.Process.Pid == id
	}).Should(BeTrue())
	killed := make(chan error, 1)
	go func() { killed <- bystander.Wait() }()
	powerOff()
	m.Consistently(killed, 300*time.Millisecond).ShouldNot(Receive())
}

// endedGroup runs a script whose background process outlives it and then ends. It returns their group's id.
func endedGroup(lifetime context.Context, t *testing.T, m *machine) (id int) {
	_, ended := m.start(t.Context(), lifetime, "mkfifo /tmp/end; cat /tmp/end >/dev/null &")
	m.Eventually(ended).Should(Receive(BeZero()))
	m.Eventually(func() int { id = groupOf("cat\x00/tmp/end\x00"); return id }).ShouldNot(BeZero())
	m.expect(0, ": >/tmp/end; rm /tmp/end")
	m.Eventually(func() error { return syscall.Kill(-id, 0) }).Should(MatchError(syscall.ESRCH))
	m.Eventually(goroutines).ShouldNot(ContainSubstring("created by github.com/rehearse-dev/rehearse/internal/sim/server/shell.(*Host).Run"))
	return id
}

// groupOf returns the process group of the process with a command line, or 0.
func groupOf(commandLine string) int {
	for _, file := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		if text, _ := os.ReadFile(file); string(text) == commandLine {
			return must(syscall.Getpgid(must(strconv.Atoi(filepath.Base(filepath.Dir(file))))))
		}
	}
	return 0
}

func goroutines() string {
	stacks := make([]byte, 1<<20)
	return string(stacks[:runtime.Stack(stacks, true)])
}
