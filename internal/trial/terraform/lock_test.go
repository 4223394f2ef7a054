package terraform

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestALockFileLosesItsChecksumsAndKeepsItsVersions(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	g.Expect(DropChecksums(dir)).To(Succeed(), "with no lock file")

	const kept = "provider \"registry.opentofu.org/hetznercloud/hcloud\" {\n  version = \"1.60.0\"\n"
	file := filepath.Join(dir, lockFile)
	g.Expect(os.WriteFile(file, []byte(kept+"  hashes = [\n    \"h1:abc=\",\n  ]\n}\n"), 0o644)).To(Succeed())
	g.Expect(DropChecksums(dir)).To(Succeed())
	g.Expect(os.ReadFile(file)).To(BeEquivalentTo(kept + "}\n"))
}

func TestALockFileThatLeadsOutOfTheWorkFolderIsLeftAlone(t *testing.T) {
	g, dir, outside := NewWithT(t), t.TempDir(), filepath.Join(t.TempDir(), "lock")
	const text = "provider \"a\" {\n  hashes = []\n}\n"
	g.Expect(os.WriteFile(outside, []byte(text), 0o644)).To(Succeed())
	g.Expect(os.Symlink(outside, filepath.Join(dir, lockFile))).To(Succeed())
	g.Expect(DropChecksums(dir)).NotTo(Succeed())
	g.Expect(os.ReadFile(outside)).To(BeEquivalentTo(text))
}
