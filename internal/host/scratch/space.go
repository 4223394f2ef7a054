package scratch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"
	"time"
)

// ErrNoSpace marks a folder that has outgrown its disk or its limit.
var ErrNoSpace = errors.New("out of room")

// minFreeBytes is the free space below which a disk counts as full. A write can fail before the last block is taken,
// and a script may not report that.
const minFreeBytes = 16 << 20

// Watch returns an error when the disk is full or the folder holds more than limit bytes. When ctx ends, it takes a
// last look at the disk.
func (d *Dir) Watch(ctx context.Context, limit int64) error {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	// Measuring the size walks every folder, so it is done only after the free space has dropped.
	for peakFree := int64(-1); ; {
		free, err := d.free()
		if err != nil {
			return err
		}
		if peakFree < 0 || peakFree-free > limit/8 {
			if d.size() > limit {
				return fmt.Errorf("%w: it wrote more than %d MiB", ErrNoSpace, limit>>20)
			}
			peakFree = free
		}
		peakFree = max(peakFree, free)
		select {
		case <-ctx.Done():
			_, err := d.free()
			return err
		case <-ticker.C:
		}
	}
}

func (d *Dir) free() (int64, error) {
	var disk syscall.Statfs_t
	if syscall.Statfs(d.root, &disk) != nil || disk.Blocks == 0 {
		return 0, nil // some file systems do not report their size
	}
	free := int64(disk.Bavail * uint64(disk.Bsize))
	if free < minFreeBytes || disk.Files > 0 && disk.Ffree == 0 {
		return free, fmt.Errorf("%w: the disk that holds %s is full", ErrNoSpace, filepath.Dir(d.root))
	}
	return free, nil
}

func (d *Dir) size() (total int64) {
	const blockSize = 512
	_ = filepath.WalkDir(d.root, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // files come and go meanwhile
		}
		if info, err := entry.Info(); err == nil {
			total += info.Sys().(*syscall.Stat_t).Blocks * blockSize
		}
		return nil
	})
	return total
}
