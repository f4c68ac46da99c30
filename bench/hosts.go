package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// hostsVariable tells a bench that it is already among that many capped hosts.
const hostsVariable = "BENCH_HOSTS"

// amongHosts runs f where h1, h2 and so on are hosts with links of 1 Gbit/s, by starting this command again there.
func (b *bench) amongHosts(hosts int, f func() error) error {
	if os.Getenv(hostsVariable) != "" {
		if err := os.WriteFile(b.path("token"), []byte(rand.Text()), 0o600); err != nil {
			return err
		}
		return f()
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(filepath.Join(b.fixtures, "capped-network"), slices.Concat([]string{fmt.Sprint(hosts), "1gbit", self}, os.Args[1:])...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), fmt.Sprint(hostsVariable, "=", hosts)), os.Stdout, os.Stderr
	return cmd.Run()
}

func on(host int, words ...string) []string {
	return append([]string{"ip", "netns", "exec", fmt.Sprint("h", host)}, words...)
}

func address(host int) string { return fmt.Sprint("10.77.0.", host) }

// A layout is the coordinator on h1, and a worker of one thread on each host after it.
type layout struct {
	rate        string    // of every link, as tc spells it
	coordinator float64   // its share of a core, or 0 for all cores
	workers     []float64 // likewise, with 1 for a whole one
}

// slowed returns the launcher that holds a command to a share of a core.
func (b *bench) slowed(share float64) []string {
	if share == 0 || share == 1 {
		return nil
	}
	return []string{filepath.Join(b.fixtures, "slow-core"), fmt.Sprint(share)}
}

// trainOnHosts is trainOn at 1 Gbit/s, with no process slowed.
func (b *bench) trainOnHosts(workers int, options ...string) (metrics, error) {
	return b.trainOn(layout{rate: "1gbit", workers: slices.Repeat([]float64{1}, workers)}, options...)
}

func (b *bench) trainOn(l layout, options ...string) (metrics, error) {
	for host := 1; host <= 1+len(l.workers); host++ {
		for _, link := range []string{"qdisc change dev port%d", "-n h%d qdisc change dev eth0"} {
			if _, err := run(nil, strings.Fields(fmt.Sprintf("tc "+link+" root tbf rate %s burst 128kb latency 50ms", host, l.rate))...); err != nil {
				return metrics{}, err
			}
		}
	}
	var all errgroup.Group
	for i, share := range l.workers {
		all.Go(func() error {
			worker := on(2+i, b.path("worker"), "--join", address(1), "--threads", "1", "--token-file", b.path("token"), "--give-up-after", "30s")
			_, err := run(nil, append(b.slowed(share), worker...)...)
			return err
		})
	}
	m, err := b.trainThrough(append(b.slowed(l.coordinator), on(1)...), append([]string{"--token-file", b.path("token"), "--workers", fmt.Sprint(len(l.workers))}, options...)...)
	return m, errors.Join(err, all.Wait())
}

// ddpOnHosts returns the rows a second of one rank on each of the hosts after h1.
func ddpOnHosts(workers int, command ...string) (rate float64, err error) {
	rank := func(i int) []string {
		return slices.Concat(on(2+i, "env", "GLOO_SOCKET_IFNAME=eth0"), command, []string{"--workers", fmt.Sprint(workers), "--master", address(2) + ":29500", "--rank", fmt.Sprint(i)})
	}
	var others errgroup.Group
	for i := 1; i < workers; i++ {
		others.Go(func() error {
			_, err := run(io.Discard, rank(i)...)
			return err
		})
	}
	rate, err = bestRate(rank(0), []string{""})
	return rate, errors.Join(err, others.Wait())
}

// sent returns the bytes that a host has put on its link, headers included.
func sent(host int) (float64, error) {
	var text strings.Builder
	if _, err := run(&text, on(host, "cat", "/sys/class/net/eth0/statistics/tx_bytes")...); err != nil {
		return 0, err
	}
	return strconv.ParseFloat(strings.TrimSpace(text.String()), 64)
}
