//go:build linux

package server

import (
	"archive/tar"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/rehearse-dev/rehearse/internal/distribution"
	"github.com/rehearse-dev/rehearse/internal/sim/kube/k3s"
	"github.com/rehearse-dev/rehearse/internal/sim/server/shell"
)

const (
	rke2InstallerCommand = "rke2-installer"
	rke2KubectlCommand   = "rke2-kubectl"
	rke2Path             = "/opt/rke2/bin/rke2"
	// rke2Unit is the file of a unit, given the role.
	rke2Unit = `[Service]
Type=notify
EnvironmentFile=-/etc/default/rke2-%[1]s
EnvironmentFile=-/etc/sysconfig/rke2-%[1]s
EnvironmentFile=-/opt/rke2/lib/systemd/system/rke2-%[1]s.env
Restart=always
RestartSec=5s
ExecStart=` + rke2Path + ` %[1]s
TimeoutStartSec=0
[Install]
WantedBy=multi-user.target
`
)

//go:embed rke2-install.sh
var rke2InstallerScript string

var rke2Release = regexp.MustCompile(`^v\d+\.\d+\.\d+(-\w+)?\+rke2(r\d+)?$`)

// RKE2Installer serves our stand-in for the script at get.rke2.io.
func RKE2Installer() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, rke2InstallerScript)
	})
}

// rke2Archive returns a release's archive, which holds the program and both its units.
func rke2Archive(program string) (string, error) {
	var packed strings.Builder
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	add := func(name, content string, mode int64) error {
		headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
		_, err := io.WriteString(archive, content)
		return errors.Join(headerErr, err)
	}
	err := errors.Join(
		add("bin/rke2", program, 0o755),
		add("lib/systemd/system/rke2-server.service", fmt.Sprintf(rke2Unit, k3s.Server), 0o644),
		add("lib/systemd/system/rke2-agent.service", fmt.Sprintf(rke2Unit, k3s.Agent), 0o644),
		archive.Close(), compressed.Close())
	return packed.String(), err
}

// rke2Variables are those that the installer acts on, or that change nothing a check could see. The real one, too,
// gives the units none of the arguments in EXEC.
var rke2Variables = []string{
	"ARTIFACT_PATH", "CHANNEL", "VERSION", "EXEC", "TYPE", "SKIP_FAPOLICY", "SKIP_RELOAD", "SKIP_RESTORECON",
}

// noteRKE2Variables lists the installer's other variables.
func (s *Server) noteRKE2Variables(_ context.Context, c *shell.Call) int {
	if len(c.Args) > 0 {
		return c.Unsupported(c.Args...)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		setting, ours := strings.CutPrefix(name, "INSTALL_RKE2_")
		usual := c.Env[name] == "" || setting == "METHOD" && c.Env[name] == "tar"
		if ours && !usual && !slices.Contains(rke2Variables, setting) {
			s.list(name, "not checked")
		}
	}
	return 0
}

// unpackedPrograms are those that rke2 takes from its runtime image when it starts. They are not on the PATH.
func unpackedPrograms(launch k3s.Launch) []k3s.Output {
	if distribution.Of(launch.Version) != distribution.RKE2 {
		return nil
	}
	script := "#!/bin/sh\nexec /usr/bin/" + rke2KubectlCommand + " \"$@\"\n"
	return []k3s.Output{{Path: distribution.RKE2.DataDir() + "/bin/kubectl", Content: []byte(script), Mode: 0o755}}
}

// rke2Kubectl is a plain kubectl, which does not know where the cluster's kubeconfig is.
func (s *Server) rke2Kubectl(ctx context.Context, c *shell.Call) int {
	c.Name = "kubectl"
	return s.kubectl(ctx, c, "")
}
