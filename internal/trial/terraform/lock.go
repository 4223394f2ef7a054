package terraform

import (
	"errors"
	"io/fs"
	"os"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

const lockFile = ".terraform.lock.hcl"

// DropChecksums takes the providers' checksums out of a work folder's lock file, and keeps their versions. The engine
// would otherwise read every provider again at the start of each command, which a read-only mirror makes pointless.
func DropChecksums(dir string) error {
	text, err := readFile(dir, lockFile)
	if errors.Is(err, fs.ErrNotExist) { // the configuration needs no provider
		return nil
	} else if err != nil {
		return err
	}
	lock, diagnostics := hclwrite.ParseConfig(text, lockFile, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return diagnostics
	}
	for _, provider := range lock.Body().Blocks() {
		provider.Body().RemoveAttribute("hashes")
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.WriteFile(lockFile, lock.Bytes(), 0o644)
}
