// Package limits tries costly work in a child process, which can be stopped as
// a goroutine cannot. Work that ended there in time is safe to repeat here.
package limits

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/rehearse-dev/rehearse/internal/host/proc"
	"github.com/rehearse-dev/rehearse/internal/usage"
)

// Processor time is counted, and not the clock's, so that a busy machine causes no refusal.
var maxCPU = 5 * time.Second

const (
	maxMemory = 1 << 30

	exitCPU, exitMemory = 3, 4
)

// ErrExceeded is wrapped by the usage error for work that passed a limit.
var ErrExceeded = errors.New("over the limit")

// Task is the name under which this executable does one kind of work, on an input of type T.
type Task[T any] string

// Serve does the work and exits, if this process was started for the task. Call
// it from an init function, so that any program that can call Try also serves it.
func (t Task[T]) Serve(work func(T)) {
	if os.Args[0] != string(t) {
		return
	}
	var input T
	if err := gob.NewDecoder(os.Stdin).Decode(&input); err != nil {
		panic(err)
	}
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			exitIfExceeded()
		}
	}()
	work(input)
	exitIfExceeded()
	syscall.Exit(0) // os.Exit would wait a second under the race detector
}

func exitIfExceeded() {
	// The runtime counts memory when it is allocated, before it is filled.
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	if metrics.Read(memory); memory[0].Value.Uint64() > maxMemory {
		os.Exit(exitMemory)
	}
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // it cannot fail with these arguments
	if time.Duration(used.Utime.Nano()+used.Stime.Nano()) > maxCPU {
		os.Exit(exitCPU)
	}
}

// Try returns nil if the work ends within the limits, whatever its outcome.
// what names the work in an error, as in "rendering the chart".
func (t Task[T]) Try(ctx context.Context, what string, input T) error {
	var stdin, stderr bytes.Buffer
	self, err := os.Executable()
	if runtime.GOOS == "linux" {
		self, err = "/proc/self/exe", nil // it outlasts an upgrade of the file
	}
	if err := errors.Join(err, gob.NewEncoder(&stdin).Encode(input)); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Args, cmd.Stdin, cmd.Stderr = []string{string(t)}, &stdin, &stderr
	// Each idle core would add to the garbage collector's processor time.
	cmd.Env = append(os.Environ(), "GOMAXPROCS=2")
	// Ctrl-C reaches the child only through ctx, so that it never looks like a crash.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	err = proc.Run(cmd)
	switch code := cmd.ProcessState.ExitCode(); {
	case err == nil || ctx.Err() != nil:
		return ctx.Err()
	case code == exitCPU:
		return usage.Errorf("%s is %w of %v of processor time; %s", what, ErrExceeded, maxCPU, advice)
	case code == exitMemory || outOfMemory.Match(stderr.Bytes()):
		return usage.Errorf("%s is %w of %d GiB of memory; %s", what, ErrExceeded, maxMemory>>30, advice)
	}
	// The child's output is left out, since it can quote a secret.
	return fmt.Errorf("%s: the child process failed: %w", what, err)
}

// outOfMemory matches how the runtime ends a process that it cannot give more memory.
var outOfMemory = regexp.MustCompile(`fatal error: .*(out of memory|stack overflow|address space collisions)`)

const advice = "look for a huge number, or for loops or references that multiply"
