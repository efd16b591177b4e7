package hook

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

func processOf(pid int) (p process, _ error) {
	var faults []error
	read := func(name string) string {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		faults = append(faults, err)
		return string(text)
	}
	p.args, p.env = strings.Split(read("cmdline"), "\x00"), strings.Split(read("environ"), "\x00")
	_, parent, _ := strings.Cut(read("status"), "\nPPid:")
	_, err := fmt.Sscan(parent, &p.parent)
	return p, errors.Join(append(faults, err)...)
}
