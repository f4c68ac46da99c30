//go:build linux

package deploy

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/store/progress"
)

// The test alters the cluster and its node's network, so it never takes whatever cluster kubectl happens to know.
var sandboxed = flag.Bool("sandboxed", false, "this is the node of a throwaway cluster, as under .ci/kubernetes")

// Blocks of the page that are used more than once.
const (
	startRun   = "delete job/lockstep-coordinator"
	startFiles = "lockstep-files --replicas=1"
	predict    = "port-forward service/lockstep-serve"
)

func TestAnOperatorTrainsAndServesByTheManual(t *testing.T) {
	if !*sandboxed {
		t.Skip("it needs the cluster that .ci/kubernetes starts")
	}
	o := newOperator(t)
	o.setUp()
	o.trainTheSample()
	o.startALateWorker()
	o.serveTheSample()
	o.loadATable()
	o.trainThroughFaults()
	o.fetchAndServe()
	o.trainWithOtherOptions()
	o.scaleUp()
	o.failOnBadInput()
	o.validateTheRest()
	o.noWorkerHasRestarted()
	o.follow("lockstep-worker --replicas=0")
	o.step("done")
}

// setUp stands in for a storage class and a registry.
func (o *operator) setUp() {
	volume, err := os.MkdirTemp("", "volume") // not removed, since a pod has it mounted until the cluster ends
	o.check(err)
	o.write("volume.yaml", fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: local}
spec:
  capacity: {storage: 10Gi}
  accessModes: [ReadWriteOnce]
  local: {path: %q}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]
`, volume))
	o.run("kubectl create -f volume.yaml; ctr -n k8s.io images tag localhost/lockstep:dev registry.example.com/lockstep:1")
	o.follow("create namespace")
	o.follow("secret generic lockstep-token")
	secret, err := token.Parse(o.run("kubectl get secret lockstep-token -o 'go-template={{.data.token | base64decode}}'"), "the Secret")
	o.check(err)
	o.password = secret.Password()

	table := func(rows int) string { return strings.Replace(string(sample.CSV(rows)), sample.Target, "churn", 1) }
	o.write("customers.csv", table(3000))
	o.write("new.csv", table(5))
}

func (o *operator) trainTheSample() {
	o.step("the base, as shipped, trains the sample")
	o.run("kubectl apply -k deploy/base --warnings-as-errors")
	o.expect(o.completes(), "Starting with 4 workers", "with 1 thread on", "held-out rows of the synthetic sample")
}

func (o *operator) startALateWorker() {
	o.step("a worker that starts after the end waits")
	before := o.running("worker")
	o.evict(before[0])
	late := o.newcomer("worker", before...)
	o.eventually("the late worker to wait", func() bool {
		return strings.Contains(o.run("kubectl logs "+late.Metadata.Name), "Waiting as long as it takes")
	})
	o.noWorkerHasRestarted()
}

func (o *operator) noWorkerHasRestarted() {
	o.Helper()
	workers := o.running("worker")
	if len(workers) != 4 {
		o.Fatalf("%d workers run, want 4", len(workers))
	}
	for _, p := range workers {
		if p.Status.ContainerStatuses[0].RestartCount > 0 {
			o.Fatalf("%s has restarted:\n%s", p.Metadata.Name, o.run("kubectl logs --previous "+p.Metadata.Name))
		}
	}
}

func (o *operator) serveTheSample() {
	o.step("the serving overlay answers")
	o.follow("secret generic lockstep-api-token")
	o.run("kubectl apply -k deploy/overlays/serve --warnings-as-errors; kubectl rollout status deployment/lockstep-serve")
	if answer := o.follow(predict); !strings.HasPrefix(answer, "prediction,probability_no,probability_yes\n") || strings.Count(answer, "\n") != 6 {
		o.Fatalf("the server answered:\n%s", answer)
	}
	o.expect(o.run("curl -sSi "+o.newcomer("serve").Status.PodIP+":8080/model"), "401 Unauthorized")
	o.run("kubectl delete deployment/lockstep-serve")
}

func (o *operator) loadATable() {
	o.step("the operator's own directory, and a table")
	o.run("kubectl delete job/lockstep-coordinator") // the page starts with none
	o.follow("mkdir site")
	o.follow(startFiles)
	o.follow("files put")
	o.expect(o.completes(), "This run has already finished")
	o.eventually("the workers of the registry's image", func() bool {
		return len(o.running("worker")) == 4 &&
			!strings.Contains(o.run("kubectl get pods -l app.kubernetes.io/component=worker -o jsonpath={..spec..image}"), "localhost")
	})
}

// shape sets the queueing discipline of the link to each pod.
func (o *operator) shape(discipline string) {
	o.Helper()
	links, err := net.Interfaces()
	o.check(err)
	for _, link := range links {
		if strings.HasPrefix(link.Name, "veth") {
			_, err := o.try("tc qdisc replace dev " + link.Name + " root " + discipline)
			if _, gone := net.InterfaceByName(link.Name); gone == nil {
				o.check(err)
			}
		}
	}
}

// On slow links such a run would take minutes, so it outlasts the failures on any CPU, and leaves the cores to Kubernetes.
const (
	slow = "tbf rate 40mbit burst 128k latency 50ms"
	fast = "pfifo limit 1000"
)

// trains waits for further steps with this many workers, and returns the step reached.
func (o *operator) trains(coordinator pod, workers int) int {
	o.Helper()
	first, step := 0, 0
	o.eventually(fmt.Sprint("steps with ", workers, " workers"), func() bool {
		var status progress.Status
		if json.Unmarshal(o.ask(coordinator, "/status.json"), &status) != nil || status.Phase != progress.Training || len(status.Workers) != workers {
			return false
		}
		if step = status.Step; first == 0 {
			first = step
		}
		return step > first
	})
	return step
}

var hasComputed = regexp.MustCompile(`(?m)^lockstep_worker_tasks_total [1-9]`)

func (o *operator) computes(worker pod) {
	o.Helper()
	o.eventually(worker.Metadata.Name+" to compute", func() bool { return hasComputed.Match(o.ask(worker, "/metrics")) })
}

func (o *operator) trainThroughFaults() {
	o.step("a run on the table")
	o.follow("cat > site/options.yaml")
	o.run("echo 'exchange: coordinator' >> site/options.yaml") // whose steps all cross the links
	_, err := o.try("kubectl apply -k site")
	o.expect(fmt.Sprint(err), "field is immutable")
	o.shape(slow)
	o.follow(startRun)
	coordinator := o.newcomer("coordinator")
	o.shape(slow)
	o.trains(coordinator, 4)

	o.step("a worker is evicted")
	workers := o.running("worker")
	o.evict(workers[0])
	replacement := o.newcomer("worker", workers...)
	o.computes(replacement)

	o.step("the workers scale up and down")
	o.follow("lockstep-worker --replicas=5")
	o.computes(o.newcomer("worker", append(workers, replacement)...))
	o.trains(coordinator, 5)
	o.run("kubectl scale deployment/lockstep-worker --replicas=2")
	o.trains(coordinator, 2)

	o.step("the coordinator's pod is deleted")
	o.shape(slow)
	o.run("kubectl delete --wait=false pod/" + coordinator.Metadata.Name)
	coordinator = o.newcomer("coordinator", coordinator)
	reached := o.trains(coordinator, 2)

	o.step("the coordinator is evicted")
	o.evict(coordinator)
	o.eventually("the coordinator to go", func() bool {
		return o.run("kubectl get --ignore-not-found pod/"+coordinator.Metadata.Name) == ""
	})
	o.shape(fast)
	// The wait for its replacement has room for the same run on one machine.
	o.run("mkdir data; cp customers.csv data; coordinator --config site/options.yaml --workers 0 --dashboard off")
	_, resumed, _ := strings.Cut(o.completes(), "Resuming after step ")
	var saved int
	if _, err := fmt.Sscan(resumed, &saved); err != nil || saved < reached {
		o.Fatalf("the last coordinator resumed after step %d (%v), but the one before reached %d", saved, err, reached)
	}
}

func (o *operator) fetchAndServe() {
	o.step("the model is the local run's, and is served")
	o.follow(startFiles)
	o.expect(o.follow("files get"), "data/customers.csv", "runs/first/holdout.csv")
	o.run("cmp model.safetensors runs/first/model.safetensors")
	o.expect(o.run("cat metrics.json report.html"), `"holdout"`, "</html>")
	o.follow("files remove")
	if left := o.run("kubectl exec deployment/lockstep-files -- lockstep files list"); strings.Contains(left, "runs/sample") {
		o.Fatalf("the sample's run is still there:\n%s", left)
	}
	o.follow("components/serve")
	if got, want := o.follow(predict), o.run("lockstep predict --model model.safetensors new.csv"); got != want {
		o.Fatalf("the server answered:\n%swant:\n%s", got, want)
	}
}

func (o *operator) trainWithOtherOptions() {
	o.step("a second run, with other options")
	o.write("site/options.yaml", "{data: data/customers.csv, target: churn, workers: 4, out: runs/second, recipe: plain, epochs: 2}")
	o.follow(startRun)
	o.expect(o.completes(), "The plain recipe", "Starting with 4 workers", "Model: runs/second/model.safetensors")
}

func (o *operator) scaleUp() {
	o.step("by default, a worker that is added in mid-run takes a network that waits")
	o.write("site/options.yaml", "{data: data/customers.csv, target: churn, workers: 1, out: runs/long, recipe: plain, members: 2, epochs: 1000000}")
	o.run("kubectl delete job/lockstep-coordinator --cascade=foreground; kubectl apply -k site; kubectl scale deployment/lockstep-worker --replicas=1")
	coordinator := o.newcomer("coordinator")
	for workers := 1; workers <= 2; workers++ {
		o.run(fmt.Sprint("kubectl scale deployment/lockstep-worker --replicas=", workers))
		o.trains(coordinator, workers)
		o.eventually(fmt.Sprint(workers, " networks to run"), func() bool {
			return bytes.Contains(o.ask(coordinator, "/metrics"), fmt.Appendf(nil, `lockstep_fits{state="running"} %d`, workers))
		})
	}
}

func (o *operator) failOnBadInput() {
	o.step("bad input fails the Job at once")
	o.write("site/options.yaml", "{data: data/customers.csv, target: misspelt, workers: 4, out: runs/third}")
	o.follow(startRun)
	if status, reason := o.outcome(); reason != "PodFailurePolicy" || status.Failed != 1 {
		o.Fatalf("the Job ended as %+v", status)
	}
	o.expect(o.follow("terminated.message"), `"misspelt"`)
}

// validateTheRest has the API server judge what this cluster cannot run.
func (o *operator) validateTheRest() {
	o.step("the other overlays are valid")
	o.run("kubectl delete job/lockstep-coordinator") // which could not be changed, even in a dry run
	o.check(os.WriteFile(os.Getenv("HOME")+"/s3.env", []byte("AWS_REGION=nowhere\n"), 0o600))
	o.follow("secret generic lockstep-s3")
	o.run("printf '  - ../deploy/components/%s\\n' spot s3 >> site/kustomization.yaml")
	o.follow("replicas:")
	for dir, want := range map[string][]string{
		"deploy/overlays/spot": {"gke-spot"},
		"deploy/overlays/s3":   {"secretRef", "upload: s3://"},
		"site":                 {"gke-spot", "secretRef", "replicas: 8", `cpu: "4"`},
	} {
		o.expect(o.run("kubectl apply --dry-run=server --validate=strict --warnings-as-errors -o yaml -k "+dir), want...)
	}
}
