package bench

import (
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/agent-authority/authority/internal/agent/confine"
	"github.com/agent-authority/authority/test/testbed"
)

// BenchmarkConfined times what the wrapper adds to `bash -c true` in a project of 10,000
// files. With SANDBOX_RUNTIME naming that package's program, it times that too.
func BenchmarkConfined(b *testing.B) {
	if err := confine.Try(); err != nil {
		b.Skip(err)
	}
	bed := serving(b)
	for i := range 10000 {
		dir := fmt.Sprintf("%s/part%d/module%d", bed.Project, i/500, i/10)
		if os.MkdirAll(dir, 0o755) != nil || os.WriteFile(fmt.Sprintf("%s/file%d.go", dir, i), nil, 0o644) != nil {
			b.Fatal("cannot write to", dir)
		}
	}
	bed.Write(bed.Project+"/.env", "KEY=1")
	bed.Write(bed.Project+"/part1/module50/.env", "KEY=1")
	in := bed.Bash("s", "python3 -c pass")
	in.CanConfine = true
	b.Setenv("AUTHORITY_HOME", string(bed.Home))
	name, err := confine.Save(bed.Ask(in).Sandbox)
	if err != nil {
		b.Fatal(err)
	}
	process := func(argv ...string) func() {
		return func() {
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir, cmd.Env = bed.Project, append(bed.Env, "PATH="+os.Getenv("PATH"))
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%s: %v: %s", argv[0], err, out)
			}
		}
	}
	confined := process(testbed.Bin(b)+"/agent-shim", "confined", name, "--", "bash", "-c", "true")
	listings := bed.Home.Path("sandbox")
	testbed.Eventually(b, "the project is old enough to be remembered", func() bool {
		confined()
		info, err := os.Stat(bed.Project + "/part19/module999")
		return err == nil && time.Since(info.ModTime()) > 4*time.Second
	})
	first := func() {
		os.RemoveAll(listings)
		confined()
	}
	runs := []func(){process("bash", "-c", "true"), first, confined}
	if peer := os.Getenv("SANDBOX_RUNTIME"); peer != "" {
		bed.Write(bed.Dir+"/srt.json", `{"network": {"allowedDomains": [], "deniedDomains": []},
			"filesystem": {"denyRead": ["~/.ssh", ".env", "part1/module50/.env"], "allowWrite": [".", "/tmp"], "denyWrite": []}}`)
		runs = append(runs, process(peer, "--settings", bed.Dir+"/srt.json", "-c", "true"))
	}
	ms := medians(21, runs...)
	figures := map[string]float64{"bare-ms": ms[0], "first-added-ms": ms[1] - ms[0], "added-ms": ms[2] - ms[0]}
	if len(ms) > 3 {
		figures["runtime-added-ms"], figures["x-less"] = ms[3]-ms[0], (ms[3]-ms[0])/(ms[2]-ms[0])
	}
	report(b, figures)
}
