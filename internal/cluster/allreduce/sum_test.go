package allreduce

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
)

// randomValues has runs of every width.
func randomValues(r *rand.Rand, runs int) (values []int32) {
	for range runs {
		shift := r.IntN(34)
		for range run {
			values = append(values, int32(int64(int32(r.Uint32()))>>shift)*int32(min(33-shift, 1)))
		}
	}
	return values
}

func TestPackingLosesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		values := randomValues(r, r.IntN(9))
		packed, got := pack(make([]byte, packedSize(len(values))), values), make([]int32, len(values))
		if err := addPacked(got, packed); err != nil || !slices.Equal(got, values) {
			t.Fatalf("%v came back as %v, %v", values, got, err)
		}
		if addPacked(got, packed[:r.IntN(len(packed))]) == nil || addPacked(got, append(packed, 0)) == nil {
			t.Fatal("a chunk of the wrong length was taken")
		}
	}
	if small := slices.Repeat([]int32{-512, 511}, run); len(pack(make([]byte, 200), small)) != 2*(1+10*run/8)+slack {
		t.Error("values of 10 bits take more")
	}
}

func start(t *testing.T, tokens ...token.Token) (meshes []*Peers, addresses []string) {
	for _, key := range tokens {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		m := Serve(key, listener)
		t.Cleanup(m.Close)
		meshes, addresses = append(meshes, m), append(addresses, listener.Addr().String())
	}
	return meshes, addresses
}

func TestEveryWorkerGetsTheTotalWhateverCameBefore(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	meshes, addresses := start(t, slices.Repeat([]token.Token{token.Random()}, 4)...)
	for attempt := range uint64(24) {
		workers, runs, void := 1+r.IntN(4), 1+r.IntN(1500), attempt%3 == 1
		want, totals := make([]int32, runs*run), make([][]int32, workers)
		ctx, abort := context.WithCancel(t.Context())
		var all sync.WaitGroup
		for rank, m := range meshes[:workers] {
			own, cut := randomValues(r, runs), r.IntN(runs)*run
			for i, v := range own {
				want[i] += v
			}
			totals[rank] = randomValues(r, runs)
			all.Go(func() {
				x := m.Begin(ctx, Group{attempt, addresses[:workers], rank}, own, totals[rank])
				if x.Ready(cut, len(own)); void && rank == 0 {
					abort() // in mid-exchange
				} else {
					x.Ready(0, cut)
				}
				if err := x.Wait(); !void && (err != nil || ctx.Err() != nil) {
					t.Errorf("attempt %d, rank %d: %v", attempt, rank, err)
				}
			})
		}
		all.Wait()
		if abort(); !void && slices.ContainsFunc(totals, func(total []int32) bool { return !slices.Equal(total, want) }) {
			t.Fatalf("attempt %d: a total is wrong", attempt)
		}
	}
}

func TestAPeerWithAnotherTokenIsNamedAndGetsNothing(t *testing.T) {
	meshes, addresses := start(t, token.Random(), token.Random())
	ones, totals := slices.Repeat([]int32{1}, 2*run), [2][]int32{make([]int32, 2*run), make([]int32, 2*run)}
	theirs := meshes[1].Begin(t.Context(), Group{1, addresses, 1}, ones, totals[1])
	x := meshes[0].Begin(t.Context(), Group{1, addresses, 0}, ones, totals[0])
	x.Ready(0, len(ones))
	if err := errors.Join(x.Wait(), theirs.Wait()); err == nil || !strings.Contains(err.Error(), "cannot reach its peer at "+addresses[1]) || slices.Max(totals[1]) != 0 {
		t.Errorf("got %v", err)
	}
}
