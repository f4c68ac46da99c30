package coordinator

import (
	"os"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

// BenchmarkPrepare goes from CSV to ready shards, on the rain table repeated to 280 MB.
func BenchmarkPrepare(b *testing.B) {
	path := fixtures.RepeatedRain(b, 20)
	info, err := os.Stat(path)
	check(b, err)
	b.SetBytes(info.Size())
	for b.Loop() {
		prepared(b, "--data", path, "--target", "RainTomorrow")
	}
}
