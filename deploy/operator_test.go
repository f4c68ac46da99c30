//go:build linux

package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// patience only ends a test that has failed. A cluster on two busy cores is slow.
const patience = 4 * time.Minute

// An operator follows the manual's page in a copy of the clone.
type operator struct {
	*testing.T
	dir, page string
	began     time.Time
	password  string // for status and metrics
}

func newOperator(t *testing.T) *operator {
	o := &operator{T: t, dir: t.TempDir(), began: time.Now()}
	page, err := os.ReadFile("../docs/kubernetes.md")
	o.check(err)
	o.page = string(page)
	o.check(os.CopyFS(filepath.Join(o.dir, "deploy"), os.DirFS(".")))
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := o.try(`kubectl get jobs,pods -o wide; kubectl get events | tail -n 25
				kubectl logs -l app.kubernetes.io/name=lockstep --prefix --tail 15 --ignore-errors`)
			t.Log(state)
		}
	})
	return o
}

func (o *operator) check(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

func (o *operator) step(what string) {
	o.Helper()
	o.Logf("%3.0f s: %s", time.Since(o.began).Seconds(), what)
}

func (o *operator) write(name, text string) {
	o.Helper()
	o.check(os.WriteFile(filepath.Join(o.dir, name), []byte(text), 0o600))
}

// try returns a script's standard output. Its standard error is in any error.
func (o *operator) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = o.dir, &stderr, 30*time.Second
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s\n%w\n%s%s", script, err, out, stderr.String())
	}
	return string(out), err
}

func (o *operator) run(script string) string {
	o.Helper()
	out, err := o.try(script)
	o.check(err)
	return out
}

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// follow runs the one block of the page that has this text.
func (o *operator) follow(text string) string {
	o.Helper()
	var found []string
	for _, block := range shellBlock.FindAllStringSubmatch(o.page, -1) {
		if strings.Contains(block[1], text) {
			found = append(found, block[1])
		}
	}
	if len(found) != 1 {
		o.Fatalf("%d blocks of the page have %q, want 1", len(found), text)
	}
	return o.run(found[0])
}

func (o *operator) expect(text string, parts ...string) {
	o.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func (o *operator) eventually(what string, condition func() bool) {
	o.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (o *operator) get(what string, into any) {
	o.Helper()
	o.check(json.Unmarshal([]byte(o.run("kubectl get -o json "+what)), into))
}

type pod struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Status   struct {
		Phase, PodIP      string
		ContainerStatuses []struct{ RestartCount int }
	}
}

// running lists a component's pods that run and have not been told to stop.
func (o *operator) running(component string) (pods []pod) {
	o.Helper()
	var list struct{ Items []pod }
	o.get("pods -l app.kubernetes.io/component="+component, &list)
	for _, p := range list.Items {
		if p.Status.Phase == "Running" && p.Metadata.DeletionTimestamp == "" {
			pods = append(pods, p)
		}
	}
	return pods
}

// newcomer waits for a running pod that is not among those known.
func (o *operator) newcomer(component string, known ...pod) (found pod) {
	o.Helper()
	o.eventually("a new "+component, func() bool {
		for _, found = range o.running(component) {
			if !strings.Contains(fmt.Sprint(known), found.Metadata.Name) {
				return true
			}
		}
		return false
	})
	return found
}

// evict does to one pod what kubectl drain does to a node's.
func (o *operator) evict(p pod) {
	o.Helper()
	o.write("eviction.json", fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, p.Metadata.Name))
	o.run("kubectl create -f eviction.json --raw /api/v1/namespaces/lockstep/pods/" + p.Metadata.Name + "/eviction")
}

// ask returns a page of a pod's monitoring port, or nothing if it does not answer yet.
func (o *operator) ask(p pod, path string) []byte {
	o.Helper()
	request, err := http.NewRequest(http.MethodGet, "http://"+p.Status.PodIP+":7940"+path, nil)
	o.check(err)
	request.Header.Set("Authorization", "Bearer "+o.password)
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return nil
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body) // half a page meets no condition
	return body
}

type jobStatus struct {
	Failed, Succeeded int
	Conditions        []struct{ Type, Reason string }
}

func (o *operator) job() jobStatus {
	o.Helper()
	var job struct{ Status jobStatus }
	o.get("job/lockstep-coordinator", &job)
	return job.Status
}

// outcome waits for the Job to complete or fail.
func (o *operator) outcome() (status jobStatus, reason string) {
	o.Helper()
	o.eventually("the Job to end", func() bool {
		status = o.job()
		for _, c := range status.Conditions {
			if reason = c.Reason; c.Type == "Complete" || c.Type == "Failed" {
				return true
			}
		}
		return false
	})
	return status, reason
}

// completes requires success with no failure counted, and returns the coordinator's log.
func (o *operator) completes() string {
	o.Helper()
	if status, _ := o.outcome(); status.Succeeded != 1 || status.Failed != 0 {
		o.Fatalf("the Job ended as %+v", status)
	}
	return o.follow("--for=condition=Complete")
}
