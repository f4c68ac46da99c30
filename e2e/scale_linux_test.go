package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

// megabytes returns a process's anonymous resident memory, which leaves out mapped files, or 0 once it has gone.
func (p *process) megabytes() float64 { return p.memory("RssAnon") }

func (p *process) memory(field string) (mebibytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	match := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kilobytes, err := strconv.Atoi(string(match[1]))
	check(p.t, err)
	return float64(kilobytes) / 1024
}

// watch reports a process's time and peak memory, and the time until it says mark, if that is given.
func watch(b *testing.B, name string, p *process, mark string) {
	start, peak := time.Now(), 0.0
	for ; !p.exited(); time.Sleep(20 * time.Millisecond) {
		if peak = max(peak, p.megabytes()); mark != "" && p.said(mark) > 0 {
			b.ReportMetric(time.Since(start).Seconds(), "ready-s")
			mark = ""
		}
	}
	p.exits(0)
	b.ReportMetric(time.Since(start).Seconds(), name+"-s")
	if b.ReportMetric(peak, name+"-MiB"); peak > 1024 {
		b.Errorf("%s took more than the target of 1 GiB", name)
	}
}

// BenchmarkScale trains a small network for an epoch on the rain table, repeated,
// and predicts it. The largest is 10 GB, and needs 35 GB of disk.
func BenchmarkScale(b *testing.B) {
	for _, size := range []struct {
		name  string
		times int
	}{{"1M", 7}, {"10M", 69}, {"100M", 688}} {
		b.Run(size.name, func(b *testing.B) {
			m, data := newMachine(b).with("TMPDIR="+os.TempDir()), fixtures.RepeatedRain(b, size.times)
			for b.Loop() {
				watch(b, "train", m.start("coordinator --data %s --target RainTomorrow --recipe quick --hidden 16 --epochs 1 --out run --overwrite", data), "Run directory")
				m.wrapper = []string{"sh", "-c", `exec "$@" >` + os.DevNull, "sh"}
				watch(b, "predict", m.start("lockstep predict --model run/model.safetensors %s", data), "")
			}
		})
	}
}

// BenchmarkMemory reports peak resident memory, the program's own pages included, on the rain table with default options.
func BenchmarkMemory(b *testing.B) {
	const target = 100
	for _, workers := range []int{0, 2} {
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			peaks := map[string]float64{}
			for b.Loop() {
				c := newCluster(b, "--target RainTomorrow --data "+fixtures.Path(b, "raw/weatherAUS.csv.gz"))
				all := append([]*process{c.coordinator(workers)}, c.workers(workers)...)
				for ; !all[0].exited(); time.Sleep(10 * time.Millisecond) {
					for i, p := range all {
						name := []string{"coordinator-MB", "worker-MB"}[min(i, 1)]
						peaks[name] = max(peaks[name], p.memory("VmHWM")*(1<<20)/1e6)
					}
				}
				all[0].exits(0)
			}
			for name, peak := range peaks {
				if b.ReportMetric(peak, name); peak > target {
					b.Errorf("%s is above the target of %d: %v", name, target, peaks) // a failure prints no metrics
				}
			}
		})
	}
}
