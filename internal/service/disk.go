package service

import (
	"fmt"
	"syscall"
)

// The disk is nearly full below lowDisk, or below a tenth of the store's size:
// a large log is one that grows quickly.
const lowDisk = 1 << 30

// diskFree returns the room left for the store, or -1 if that is not known.
func (s *service) diskFree() int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(s.Home.Store(), &disk) != nil {
		return -1
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the fields' types differ between systems
}

func diskWarnings(free, store int64) []string {
	if free < 0 || free >= max(lowDisk, store/10) {
		return nil
	}
	return []string{fmt.Sprintf("the store's disk has only %d MB left; once it is full, every call is denied", free/1e6)}
}
