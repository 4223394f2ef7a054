package terraform

import (
	"context"
	"fmt"
	"os"

	tfjson "github.com/hashicorp/terraform-json"
)

const stateFile = "terraform.tfstate"

// StateFile reads the state in a work folder.
func StateFile(dir string) ([]byte, error) { return readFile(dir, stateFile) }

// readFile reads one of the engine's files. A local-exec can put anything in its place, such as a link or a pipe.
func readFile(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxAnswer {
		return nil, fmt.Errorf("%s is not a file of at most %d MiB", name, maxAnswer>>20)
	}
	return root.ReadFile(name)
}

// ShowState reads the state.
func (r *Runner) ShowState(ctx context.Context) (*tfjson.State, error) {
	var state tfjson.State
	return &state, r.query(ctx, &state, "show", "-json")
}
