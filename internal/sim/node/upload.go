//go:build linux

package node

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"github.com/rehearse-dev/rehearse/internal/standin"
)

// Terraform uploads a file with this command, and sends the header unasked.
var (
	uploadCommand = regexp.MustCompile(`^'?scp'? -vt '?([^']+)'?$`)
	uploadHeader  = regexp.MustCompile(`^C\d+ \d+ (.+)\n$`)
)

// uploads holds the files that have been uploaded since a script last ended, with each one's connection.
type uploads struct {
	mu     sync.Mutex
	unused map[string]string
}

// claim reports whether an upload would replace what another connection has yet to use.
func (u *uploads) claim(file, connection string) (contested bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	owner, held := u.unused[file]
	if u.unused == nil {
		u.unused = map[string]string{}
	}
	u.unused[file] = connection
	return held && owner != connection
}

func (u *uploads) commandEnded(command string) {
	if isScript(command) {
		u.mu.Lock()
		defer u.mu.Unlock()
		clear(u.unused)
	}
}

func isScript(command string) bool {
	command = strings.TrimSpace(command)
	return strings.HasPrefix(command, "/") && !strings.ContainsAny(command, " \n")
}

// takeTurns holds an upload back where two resources race for one file. The
// winner would depend on this machine's speed and not on Hetzner's, so the later
// one waits until the other can get no further, and the run lists that.
// It returns the command's input, whole.
func (n *Node) takeTurns(ctx context.Context, connection, command string, input io.Reader) io.Reader {
	folder := uploadCommand.FindStringSubmatch(command)
	if folder == nil || n.fleet.Clock.RealTime() {
		return input
	}
	rest := bufio.NewReader(input)
	header, _ := rest.ReadSlice('\n') // scp reports one that is cut short
	header = bytes.Clone(header)
	if name := uploadHeader.FindSubmatch(header); name != nil {
		if file := path.Join(folder[1], string(name[1])); n.uploads.claim(file, connection) {
			n.fleet.Ledger.Add(standin.Entry{
				Kind: standin.Feature, Name: "race between two uploads of " + file, Detail: "they took turns here; on Hetzner one can overwrite the other",
			})
			n.log.note("an upload of " + file + " waits for its turn")
			n.fleet.Clock.Yield(ctx)
		}
	}
	return io.MultiReader(bytes.NewReader(header), rest)
}
