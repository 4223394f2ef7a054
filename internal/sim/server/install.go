//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/anmitsu/go-shlex"

	"github.com/rehearse-dev/rehearse/internal/result/standin"
	"github.com/rehearse-dev/rehearse/internal/sim/server/shell"
)

const (
	installerCommand = "k3s-installer"
	installerScript  = "#!/bin/sh\nexec /usr/bin/" + installerCommand + " \"$@\"\n"
	k3sCommand       = "k3s-standin"
	k3sPath          = "/usr/local/bin/k3s"
)

// Installer serves our stand-in for the script at get.k3s.io.
func Installer() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, installerScript)
	})
}

func k3sScript(version string) string {
	return fmt.Sprintf("#!/bin/sh\nSIM_K3S_VERSION=%s exec /usr/bin/%s \"$@\"\n", version, k3sCommand)
}

// fetchK3s puts the program in place, unless the caller says that it has.
func (s *Server) fetchK3s(ctx context.Context, c *shell.Call) int {
	if skip := c.Env["INSTALL_K3S_SKIP_DOWNLOAD"]; skip == "true" || skip == "binary" {
		if info, err := s.host.Files.Stat(shell.Local(k3sPath)); err != nil || info.Mode()&0o100 == 0 {
			return c.Fail(1, "[ERROR]  Executable k3s binary not found at %s", k3sPath)
		}
		return 0
	}
	if failure := c.Dial(ctx, "https://"+K3sReleases); failure != nil {
		return c.Fail(1, "[ERROR]  Download failed")
	}
	version := c.Env["INSTALL_K3S_VERSION"]
	if version == "" {
		var err error
		channel := cmp.Or(c.Env["INSTALL_K3S_CHANNEL"], "stable")
		if version, err = s.fleet.K3sVersion(ctx, channel); err != nil {
			return c.Unsupported("channel", channel)
		}
	}
	if !k3sRelease.MatchString(version) {
		return c.Fail(1, "[ERROR]  Download failed: %s is not a k3s release", version)
	}
	if err := s.host.WriteFile(k3sPath, []byte(k3sScript(version)), 0o755); err != nil {
		s.fleet.fail(err)
		return c.Fail(1, "[ERROR]  %v", err)
	}
	c.Printf("[INFO]  Using %s as release\n", version)
	return 0
}

var (
	k3sRelease = regexp.MustCompile(`^v\d+\.\d+\.\d+(-rc\d+)?[+-]k3s\d+$`)
	// installedVersion finds the version in the program that installK3s wrote.
	installedVersion = regexp.MustCompile(`SIM_K3S_VERSION=(\S+)`)
)

// installerVariables are those that the installer acts on, or that change nothing a check could see.
var installerVariables = []string{
	"CHANNEL", "EXEC", "SKIP_DOWNLOAD", "SKIP_ENABLE", "SKIP_START", "VERSION",
	"FORCE_RESTART", "SELINUX_WARN", "SKIP_SELINUX_RPM",
}

// noteInstallerVariables lists the installer's other variables.
func (s *Server) noteInstallerVariables(env map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		setting, ours := strings.CutPrefix(name, "INSTALL_K3S_")
		usual := env[name] == "" || setting == "BIN_DIR" && env[name] == path.Dir(k3sPath)
		if ours && !usual && !slices.Contains(installerVariables, setting) {
			s.fleet.Ledger.Add(standin.Entry{Kind: standin.Feature, Name: name, Detail: "not checked", Node: s.host.Name})
		}
	}
}

// installK3s leaves what k3s's install script does: the program, kubectl, and
// an enabled unit that holds the arguments and the K3S_ variables.
func (s *Server) installK3s(ctx context.Context, c *shell.Call) int {
	s.noteInstallerVariables(c.Env)
	if url := c.Env["K3S_URL"]; url != "" && !strings.HasPrefix(url, "https://") {
		return c.Fail(1, "[ERROR]  Only https:// URLs are supported for K3S_URL")
	}
	if status := s.fetchK3s(ctx, c); status != 0 {
		return status
	}
	args, err := shlex.Split(c.Env["INSTALL_K3S_EXEC"], true)
	if err != nil {
		return c.Fail(1, "[ERROR]  INSTALL_K3S_EXEC: %v", err)
	}
	if args = append(args, c.Args...); len(args) == 0 || strings.HasPrefix(args[0], "-") {
		role := "server"
		if c.Env["K3S_URL"] != "" {
			role = "agent"
		}
		args = append([]string{role}, args...)
	}
	name := "k3s.service"
	if args[0] != "server" {
		name = "k3s-" + args[0] + ".service"
	}
	var env strings.Builder
	for _, key := range slices.Sorted(maps.Keys(c.Env)) {
		if strings.HasPrefix(key, "K3S_") {
			fmt.Fprintf(&env, "%s=%s\n", key, shellescape.Quote(c.Env[key]))
		}
	}
	unitFile := fmt.Sprintf("[Service]\nType=notify\nEnvironmentFile=-/etc/default/%[1]s\n"+
		"EnvironmentFile=-/etc/sysconfig/%[1]s\nEnvironmentFile=-%s.env\nRestart=always\nRestartSec=5s\nExecStart=%s %s\n"+
		"TimeoutStartSec=0\n[Install]\nWantedBy=multi-user.target\n",
		strings.TrimSuffix(name, ".service"), unitPath(name), k3sPath, shellescape.QuoteCommand(args))
	if err := errors.Join(
		s.host.WriteFile("/usr/local/bin/kubectl", fmt.Appendf(nil, "#!/bin/sh\nexec /usr/bin/%s kubectl \"$@\"\n", k3sCommand), 0o755),
		s.host.WriteFile(unitPath(name), []byte(unitFile), 0o644),
		s.host.WriteFile(unitPath(name)+".env", []byte(env.String()), 0o600),
	); err != nil {
		s.fleet.fail(err)
		return c.Fail(1, "[ERROR]  %v", err)
	}
	c.Printf("[INFO]  systemd: Creating service file %s\n", unitPath(name))
	if c.Env["INSTALL_K3S_SKIP_ENABLE"] == "true" {
		return 0
	}
	s.controlUnit(ctx, c, "enable", name)
	if c.Env["INSTALL_K3S_SKIP_START"] == "true" {
		return 0
	}
	return s.controlUnit(ctx, c, "restart", name)
}
