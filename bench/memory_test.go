package bench

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agent-authority/authority/test/testbed"
)

// BenchmarkMemory reads the service's memory through 1,000,000 decisions in 10,000
// sessions, at a steady rate. The service's clock is hurried, so that ids expire after
// about half a minute: within the first fifth of the run, which is left out. Each figure
// is the median of a sample a second, through the fifth that ends at its count.
func BenchmarkMemory(b *testing.B) {
	const (
		hurry     = "30"
		perSecond = 2500
		fifth     = 200_000
	)
	bed := testbed.New(b)
	serve := exec.Command(build(b, "./hurried")+"/hurried", hurry)
	serve.Env = bed.Env
	url := testbed.Start(b, serve).Line()

	turns := make(chan struct{}, perSecond)
	var all sync.WaitGroup
	for _, ask := range askers(bed) {
		all.Go(func() {
			for range turns {
				ask()
			}
		})
	}
	figures, began := map[string]float64{}, time.Now()
	var resident, live []float64
	for made := 1; made <= 5*fifth; made++ {
		time.Sleep(time.Until(began.Add(time.Duration(made) * time.Second / perSecond)))
		if turns <- (struct{}{}); made%perSecond == 0 {
			resident = append(resident, metric(b, url, "process_resident_memory_bytes")/1e6)
			live = append(live, metric(b, url, "go_memstats_next_gc_bytes")/2e6) // the goal is twice what was live
		}
		if made%fifth != 0 {
			continue
		}
		if made > fifth {
			figures[fmt.Sprintf("MB-resident@%dk", made/1000)], figures[fmt.Sprintf("MB-live@%dk", made/1000)] = median(resident), median(live)
		}
		resident, live = nil, nil
	}
	close(turns)
	all.Wait()
	figures["decisions/s"] = 5 * fifth / time.Since(began).Seconds() // less than perSecond if the machine cannot keep up
	figures["x-resident"] = figures["MB-resident@1000k"] / figures["MB-resident@400k"]
	figures["store-MB"] = metric(b, url, "authority_store_bytes") / 1e6
	report(b, figures)
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }

func metric(b *testing.B, url, name string) float64 {
	response, err := http.Get(url + "/metrics")
	if err != nil {
		b.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
	number, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(number, 64)
	if err != nil {
		b.Fatalf("%s: %v", name, err)
	}
	return value
}
