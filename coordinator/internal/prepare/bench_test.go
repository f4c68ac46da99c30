package prepare

import (
	"os"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fixtures"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

// BenchmarkPrepare goes from CSV to ready shards, on the rain table repeated to 280 MB.
func BenchmarkPrepare(b *testing.B) {
	path := fixtures.RepeatedRain(b, 20)
	info, err := os.Stat(path)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(info.Size())
	for b.Loop() {
		s := recipe.Default()
		s.Target = "RainTomorrow"
		if _, err := Table(&Options{Data: path, Settings: s}, phrase.Logger{}); err != nil {
			b.Fatal(err)
		}
	}
}
