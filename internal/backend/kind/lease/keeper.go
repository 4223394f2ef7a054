//go:build unix

package lease

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	keeperName  = "rehearse-keeper"
	keeperLimit = 10 * time.Minute
)

// keeperOf has a session of its own, to survive what is sent to our group or terminal.
func keeperOf(path string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{keeperName, path}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
}

// Dispatch keeps a lease and exits, if this process was started as a keeper.
func Dispatch() {
	if os.Args[0] != keeperName || len(os.Args) != 2 {
		return
	}
	_ = os.WriteFile("/proc/self/comm", []byte(keeperName), 0) // for ps and killall
	if keep(os.Args[1]) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

func keep(path string) error {
	t, ok := read(path, terms{})
	if !ok {
		return errors.New("no lease")
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	ctx, cancel := context.WithTimeout(context.Background(), keeperLimit)
	defer cancel()
	// The commands that kind's library starts outlive the holder, and may yet make a container.
	for name := filepath.Base(path); t.commandNames(name) && ctx.Err() == nil; time.Sleep(time.Second) {
		_ = t.clear(ctx, name) // end does it again
	}
	return t.end(ctx, path)
}

// commandNames reports whether a command of the engine's is at work on the cluster.
func (t terms) commandNames(cluster string) bool {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	return slices.ContainsFunc(commands, func(path string) bool {
		line, _ := os.ReadFile(path) // the process may have ended
		args := strings.Split(string(line), "\x00")
		// A wrapper script comes second, after its shell.
		return strings.Contains(string(line), cluster) &&
			slices.ContainsFunc(args[:min(2, len(args))], func(arg string) bool { return filepath.Base(arg) == string(t.Engine) })
	})
}
