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

// trainOnHosts is train with the coordinator on h1, and a worker of one thread on each host after it.
func (b *bench) trainOnHosts(workers int, options ...string) (metrics, error) {
	if err := os.RemoveAll(b.path("run")); err != nil {
		return metrics{}, err
	}
	var all errgroup.Group
	for host := 2; host <= 1+workers; host++ {
		all.Go(func() error {
			_, err := run(nil, on(host, b.path("worker"), "--join", address(1), "--threads", "1", "--token-file", b.path("token"), "--give-up-after", "30s")...)
			return err
		})
	}
	m, err := b.coordinate(on(1), append([]string{"--token-file", b.path("token"), "--workers", fmt.Sprint(workers)}, options...)...)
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
