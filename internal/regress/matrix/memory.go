package matrix

import (
	"io/fs"
	"path"
	"strconv"
	"strings"
)

// runMemory is what to leave for one run.
const runMemory = 1536 << 20

// RunsThatFit returns how many runs fit in the free memory of the machine and of our control group: at least 1,
// or 0 where that is unknown. root is the machine's file system.
func RunsThatFit(root fs.FS) int {
	free, ok := field(root, "proc/meminfo", "MemAvailable:")
	if !ok {
		return 0
	}
	free <<= 10
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	_, group, _ := strings.Cut(string(groups), "0::")
	group, _, _ = strings.Cut(group, "\n")
	for group = path.Clean("/" + group); ; group = path.Dir(group) {
		dir := path.Join("sys/fs/cgroup", group)
		if limit, ok := field(root, dir+"/memory.max", ""); ok {
			// The rest of a group's use is mostly cache, which the kernel can reclaim.
			used, _ := field(root, dir+"/memory.stat", "anon ")
			free = min(free, limit-used)
		}
		if group == "/" {
			break
		}
	}
	if limit, ok := field(root, "sys/fs/cgroup/memory/memory.limit_in_bytes", ""); ok {
		free = min(free, limit)
	}
	return int(max(1, free/runMemory))
}

// field reads the number that follows a line's prefix.
func field(root fs.FS, name, prefix string) (int64, bool) {
	data, _ := fs.ReadFile(root, name) // a missing file has no such line
	for line := range strings.Lines(string(data)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			text, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			n, err := strconv.ParseInt(text, 10, 64)
			return n, err == nil
		}
	}
	return 0, false
}
