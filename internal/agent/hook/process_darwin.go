package hook

import (
	"encoding/binary"
	"errors"
	"strings"

	"golang.org/x/sys/unix"
)

func processOf(pid int) (process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, err
	}
	// The number of arguments, the program's path, the arguments, then the environment.
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return process{}, errors.Join(err, errors.New("the process shows no arguments"))
	}
	words := strings.FieldsFunc(string(raw[4:]), func(r rune) bool { return r == 0 })
	// An empty argument is lost above, so the environment is taken to be anywhere.
	return process{parent: int(info.Eproc.Ppid), args: words[min(1, len(words)):min(1+int(binary.NativeEndian.Uint32(raw)), len(words))], env: words}, nil
}
