//go:build unix

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// A site is a process's HTTP server, reached over loopback.
type site struct {
	t              testing.TB
	port, password string
}

// site reads the address that follows a label on standard error.
func (p *process) site(label string) site {
	p.t.Helper()
	found := regexp.MustCompile(label + `: http://\S+:(\d+)/(?: .* password (\w+))?`).FindStringSubmatch(p.says(label + ": ").stderr.String())
	return site{p.t, found[1], found[2]}
}

func (s site) get(path string) (status int, body string) {
	s.t.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://127.0.0.1:"+s.port+path, nil)
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.password)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	check(s.t, err)
	return response.StatusCode, string(text)
}

func (s site) answers(path string, status int, part string) {
	s.t.Helper()
	if got, body := s.get(path); got != status || !strings.Contains(body, part) {
		s.t.Errorf("%s: got %d, want %d and %q, in:\n%.2000s", path, got, status, part, body)
	}
}

// shows waits for a status.
func (s site) shows(what string, condition func(progress.Status) bool) (status progress.Status) {
	s.t.Helper()
	eventually(s.t, what, func() bool {
		_, body := s.get("/status.json")
		status = decode[progress.Status](s.t, body)
		return condition(status)
	})
	return status
}

// logsJSON returns the lines of standard error, which must all be objects with a message.
func (p *process) logsJSON() (lines []map[string]any) {
	p.t.Helper()
	for text := range strings.Lines(p.stderr.String()) {
		line := decode[map[string]any](p.t, text)
		if lines = append(lines, line); line["msg"] == nil || line["time"] == nil {
			p.t.Errorf("got the line %s", text)
		}
	}
	return lines
}

func TestAClusterIsWatchedThroughALossAndAResume(t *testing.T) {
	const secret = "a-token-for-the-tests"
	c := newCluster(t, "--recipe plain --hidden 8 --batch 256 --epochs 1000000 --dashboard 0.0.0.0:0 --exchange coordinator")
	c.machine = c.with("LOCKSTEP_TOKEN=" + secret)
	first := c.worker("--monitor 0.0.0.0:0 --log-format json")
	monitor := first.site("Metrics")
	monitor.answers("/healthz", 200, "ok")
	monitor.answers("/readyz", 503, "not ready")

	coordinator := c.coordinator(2)
	dashboard := coordinator.site("Dashboard")
	site{t, dashboard.port, secret}.answers("/status.json", 401, "secret")
	s := dashboard.shows("one worker", func(s progress.Status) bool { return len(s.Workers) == 1 })
	if s.Phase != progress.Waiting || s.Workers[0].State != progress.Idle || !s.Synthetic || s.Target != "synthetic_churn" {
		t.Errorf("got %+v", s)
	}
	dashboard.answers("/", 200, "Waiting for workers")
	expectHealthOverGRPC(t, secret, c.address)

	second := c.worker()
	dashboard.shows("two at work", func(s progress.Status) bool {
		return s.Phase == progress.Training && s.Step > 0 && len(s.Workers) == 2 && s.Workers[0].Shards+s.Workers[1].Shards == 8 && s.Workers[1].RowsPerSecond > 0
	})
	monitor.answers("/readyz", 200, "ok")
	monitor.answers("/metrics", 401, "secret")
	site{t, monitor.port, dashboard.password}.answers("/metrics", 200, "\nlockstep_worker_joined 1\n")

	second.kill()
	before := dashboard.shows("the loss", func(s progress.Status) bool { return s.EventCounts[progress.Lost] == 1 })
	lost := before.Events[slices.IndexFunc(before.Events, func(e progress.Event) bool { return e.Kind == progress.Lost })]
	if lost.Step == 0 || lost.Time.IsZero() || !strings.HasSuffix(lost.Name, fmt.Sprint("process ", second.cmd.Process.Pid)) {
		t.Errorf("got %+v", lost)
	}
	dashboard.answers("/metrics", 200, "\nlockstep_membership_events_total{kind=\"lost\"} 1\n")
	coordinator.signal(syscall.SIGTERM).exits(143)

	resumed := c.coordinator(2).site("Dashboard")
	after := resumed.shows("the resume", func(s progress.Status) bool { return s.Step > 0 })
	whole := len(before.Training) - 1 // the last point was still taking in steps
	if resumed.password != dashboard.password || !slices.Contains(after.Events, lost) || !slices.Equal(after.Training[:whole], before.Training[:whole]) {
		t.Errorf("the password, the events or the curve changed, to %+v", after)
	}
	if first.signal(syscall.SIGTERM).exits(0); len(first.logsJSON()) < 3 || coordinator.said(secret) > 0 {
		t.Error("the worker's log is short, or the coordinator's has the token")
	}
}

func expectHealthOverGRPC(t *testing.T, secret, gossip string) {
	var port int
	_, err := fmt.Sscanf(gossip, "127.0.0.1:%d", &port)
	check(t, err)
	key, err := token.Parse(secret, "the test")
	check(t, err)
	conn, err := transport.Dial(key.WorkerTLS(), fmt.Sprint("127.0.0.1:", port+1))
	check(t, err)
	defer func() { _ = conn.Close() }()
	for _, service := range []string{"", "lockstep.v1.CoordinatorService"} {
		answer, err := healthpb.NewHealthClient(conn).Check(t.Context(), &healthpb.HealthCheckRequest{Service: service})
		if answer.GetStatus() != healthpb.HealthCheckResponse_SERVING {
			t.Errorf("the health of %q is %v: %v", service, answer, err)
		}
	}
}

func TestAShortRunOnABusyPortLogsJSONAndLeavesWholeCurves(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = busy.Close() }()
	m := newMachine(t)
	p := m.run("coordinator --out run --hidden 8 --members 1 --epochs 4 --workers 1 --spawn --log-format json --dashboard %v", busy.Addr())
	if p.says("Taking a free port"); "127.0.0.1:"+p.site("Dashboard").port == busy.Addr().String() {
		t.Error("it names the busy port")
	}
	if !slices.ContainsFunc(p.logsJSON(), func(line map[string]any) bool { return line["progress"] == 1.0 && line["loss"] != nil }) {
		t.Error("no line has the last step's figures")
	}

	h, err := progress.ReadHistory(m.path("run/progress.jsonl"))
	check(t, err)
	if n := len(h.Training); n < 20 || h.Training[0].Step != 1 || h.Training[n-1].Step != m.metrics("run").Steps ||
		len(h.Validation) < 2 || h.Ensemble == nil || h.Ensemble.Step != h.Validation[len(h.Validation)-1].Step || h.Events[0].Kind != progress.Joined {
		t.Errorf("got %+v", h)
	}
}

func TestTheDashboardServesARunWithoutWorkersUnlessItIsOff(t *testing.T) {
	m := newMachine(t)
	p := m.start("coordinator --recipe plain --hidden 8 --epochs 1000000 --threads 1")
	dashboard := p.says("Dashboard: http://127.0.0.1:").site("Dashboard")
	dashboard.shows("a curve", func(s progress.Status) bool {
		return len(s.Training) > 0 && s.SecondsLeft > 0 && s.Workers[0].RowsPerSecond > 0
	})
	stalled, err := net.Dial("tcp", "127.0.0.1:"+dashboard.port)
	check(t, err)
	defer func() { _ = stalled.Close() }()
	p.signal(syscall.SIGINT).exits(130)

	if m.run("coordinator --recipe plain %s --dashboard off", tiny).said("Dashboard") > 0 {
		t.Error("it is on")
	}
}
