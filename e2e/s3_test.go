//go:build unix

package e2e

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/parquet-go/parquet-go"

	"github.com/lockstep-train/lockstep/internal/data/sample"
)

const (
	s3Secret     = "not-to-be-shown"
	s3Identities = `{"identities": [
		{"name": "writer", "credentials": [{"accessKey": "writer", "secretKey": "` + s3Secret + `"}], "actions": ["Admin", "Read", "List", "Write"]},
		{"name": "reader", "credentials": [{"accessKey": "reader", "secretKey": "` + s3Secret + `"}], "actions": ["Read", "List"]}]}`
	s3Training = "coordinator --target " + sample.Target + " --recipe plain --hidden 4 --epochs 1 --threads 1 --dashboard off"
)

// A bucket is s3://tables on a real server, and a machine that has its keys.
type bucket struct {
	machine
	endpoint *url.URL
	client   *minio.Client
}

// startSeaweed runs SeaweedFS on loopback, and makes the test parallel.
func startSeaweed(t *testing.T) bucket {
	weed, err := exec.LookPath("weed")
	if err != nil {
		t.Skip("weed, of SeaweedFS, is not on PATH")
	}
	m := newMachine(t)
	m.write("identities.json", s3Identities)
	server := exec.Command(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=16", "-volume.minFreeSpace=1MiB", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=identities.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", "-s3.iam=false")
	var held []net.Listener
	for _, flag := range []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		port := l.Addr().(*net.TCPAddr).Port
		held, server.Args = append(held, l), append(server.Args, fmt.Sprintf("-%s=%d", flag, port))
		if part, found := strings.CutSuffix(flag, ".port.grpc"); found { // no flag moves these
			t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", part, port)) })
		}
	}
	for _, l := range held {
		check(t, l.Close())
	}
	endpoint := &url.URL{Scheme: "http", Host: held[0].Addr().String()}
	keys := []string{"AWS_ACCESS_KEY_ID=writer", "AWS_SECRET_ACCESS_KEY=" + s3Secret, "AWS_REGION=us-east-1",
		"AWS_ENDPOINT_URL=" + endpoint.String(), "AWS_EC2_METADATA_DISABLED=true"}

	var said output
	server.Dir, server.Stderr = m.home, &said
	server.Env = m.with("TMPDIR="+m.home, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1").env
	check(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait() // it was killed
	})
	t.Parallel() // a new server holds up writes for 15 s, which pass while other tests run
	eventually(t, "SeaweedFS to listen", func() bool {
		if text := said.String(); strings.Contains(text, "\nF") || strings.Contains(text, "flag provided but not defined") {
			t.Fatal(text)
		}
		conn, err := net.Dial("tcp", endpoint.Host)
		return err == nil && conn.Close() == nil
	})
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: credentials.NewStaticV4("writer", s3Secret, ""), Region: "us-east-1"})
	check(t, err)
	check(t, client.MakeBucket(t.Context(), "tables", minio.MakeBucketOptions{}))
	return bucket{newMachine(t).with(keys...), endpoint, client}
}

func (b bucket) put(key, text string) {
	_, err := b.client.PutObject(b.t.Context(), "tables", key, strings.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
	check(b.t, err)
}

func (b bucket) get(key string) string {
	b.t.Helper()
	object, err := b.client.GetObject(b.t.Context(), "tables", key, minio.GetObjectOptions{})
	check(b.t, err)
	text, err := io.ReadAll(object)
	check(b.t, err)
	return string(text)
}

func (b bucket) holds(prefix string, names ...string) {
	b.t.Helper()
	var got []string
	for object := range b.client.ListObjectsIter(b.t.Context(), "tables", minio.ListObjectsOptions{Prefix: prefix + "/"}) {
		check(b.t, object.Err)
		got = append(got, strings.TrimPrefix(object.Key, prefix+"/"))
	}
	if !slices.Equal(got, names) {
		b.t.Errorf("%s holds %q, want %q", prefix, got, names)
	}
}

// through returns a machine whose requests a function may spoil on their way to the server.
func (b bucket) through(spoil func(*http.Request, *httputil.ReverseProxy)) machine {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		relay := httputil.NewSingleHostReverseProxy(b.endpoint)
		relay.ErrorLog, relay.FlushInterval = log.New(io.Discard, "", 0), -1
		spoil(r, relay)
		relay.ServeHTTP(w, r)
	}))
	b.t.Cleanup(proxy.Close)
	return b.with("AWS_ENDPOINT_URL=" + proxy.URL)
}

func cutShort(body io.ReadCloser, length int64) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(body, length), body}
}

func TestS3(t *testing.T) {
	shared := startSeaweed(t)
	rows := string(sample.CSV(600))
	shared.put("whole.csv", rows)
	shared.write("whole.csv", rows)
	shared.run(s3Training + " --data whole.csv --out run")
	want := shared.read("run/model.safetensors")
	results := []string{"holdout.csv", "metrics.json", "model.safetensors", "report.html", "run.json"}

	story := func(name string, tell func(*testing.T, bucket)) {
		t.Run(name, func(t *testing.T) {
			b := bucket{newMachine(t), shared.endpoint, shared.client}
			b.env = slices.Concat(shared.env, b.env)
			tell(t, b)
		})
	}

	story("a prefix gives the model of a file, and the results name the addresses", func(t *testing.T, b bucket) {
		lines := strings.SplitAfter(rows, "\n")
		b.put("parts/a/b=1/x y+.csv", strings.Join(lines[:200], "")) // the first in a directory, and the second in a listing
		b.put("parts/a.csv", lines[0]+strings.Join(lines[200:], ""))
		for _, key := range []string{"parts/_SUCCESS", "parts/.hidden/c.csv", "parts-old/d.csv"} {
			b.put(key, "other\n1\n")
		}
		b.put("parts/empty.csv", "")
		p := b.run(s3Training + " --data s3://tables/parts --test-data s3://tables/whole.csv --upload s3://tables/first --out run")
		p.says("Read 600 rows from s3://tables/parts").says(`such as those for "b"`).prints("600 rows of s3://tables/whole.csv", "Uploaded: s3://tables/first/")
		b.holds("first", results...)
		for _, name := range results {
			if text := b.get("first/" + name); text != b.read("run/"+name) || strings.Contains(text+p.stderr.String(), s3Secret) {
				t.Errorf("%s differs from the run directory's, or the secret is shown", name)
			}
		}
		if b.get("first/model.safetensors") != want {
			t.Error("the model is not that of the same rows on disk")
		}
		if report := b.get("first/report.html"); strings.Count(report, "s3://tables/parts") < 2 {
			t.Error("the report's heading and command do not both name the address")
		}
		b.run("coordinator --data s3://tables/whole.csv --init s3://tables/first/model.safetensors --recipe plain --epochs 1 --dashboard off").says("continuing from s3://tables/first/model")
	})

	story("the commands read Parquet, and name the address of a faulty table", func(t *testing.T, b bucket) {
		type row struct{ Width, Height float64 }
		var file bytes.Buffer
		check(t, parquet.Write(&file, []row{{1, 2}, {3, 4.5}}))
		b.put("shapes.parquet", file.String())
		b.write("shapes.parquet", file.String())
		got := b.run("lockstep inspect s3://tables/shapes.parquet").stdout.String()
		if want := b.run("lockstep inspect shapes.parquet").stdout.String(); strings.ReplaceAll(got, "s3://tables/", "") != want {
			t.Errorf("got %s, want %s", got, want)
		}
		b.put("cut.parquet", file.String()[:file.Len()/2])
		b.start("lockstep inspect s3://tables/cut.parquet").exits(2).says("s3://tables/cut.parquet is cut short")
	})

	story("every command takes a model's address", func(t *testing.T, b bucket) {
		b.put("kept/model.safetensors", want)
		b.write("model.safetensors", want)
		b.write("whole.csv", rows)
		down := b.through(func(_ *http.Request, relay *httputil.ReverseProxy) {
			relay.ModifyResponse = func(answer *http.Response) error {
				answer.StatusCode = http.StatusInsufficientStorage // which is not retried, and so fails at once
				return nil
			}
		})
		for _, command := range []string{"inspect %s", "predict --model %s whole.csv", "eval --model %s whole.csv", "export --model %s --onnx /dev/stdout", "serve --listen 127.0.0.1:0 --model %s"} {
			command = "lockstep " + command
			b.start(command, "s3://tables/kept/absent").exits(2).says("s3://tables/kept/absent")
			down.start(command, "s3://tables/kept/model.safetensors").exits(1).says("try again later")
			if p := b.start(command, "s3://tables/kept/model.safetensors"); strings.Contains(command, "serve") {
				p.says(fmt.Sprintf("sha256 %.6x", sha256.Sum256([]byte(want))))
			} else if p.exits(0).stdout.String() != b.run(command, "model.safetensors").stdout.String() {
				t.Errorf("%s differs between the object and the file", command)
			}
		}
		b.start("lockstep eval --model s3://tables/whole.csv whole.csv").exits(2).says("cannot be used as a model")
		b.start("lockstep serve --listen 127.0.0.1:0 --model s3://tables/whole.csv").exits(2).says("cannot be served")
	})

	story("errors show before training", func(t *testing.T, b bucket) {
		b.put("foreign/model.safetensors", "theirs")
		b.put("their-table/holdout.csv", rows)
		b.put("their-run/run.json", `{"loss": 0.5}`)
		b.put("mixed/run.json", shared.read("run/run.json"))
		b.put("mixed/holdout.csv", rows)
		const overlay = "overlay.yaml" // as shipped, its options are known and name nobody's bucket
		options, err := os.ReadFile("../deploy/overlays/s3/options.yaml")
		check(t, err)
		b.write(overlay, string(options))
		for _, c := range []struct{ variable, flags, says string }{
			{"A=", "--data s3://tables/absent.csv", "found no object to read at s3://tables/absent.csv"},
			{"A=", "--data s3://absent/whole.csv", "no such bucket"},
			{"A=", "--data s3://tables/whole.csv --test-data s3://tables/absent.csv", "--test-data: found no object"},
			{"A=", "--init s3://tables/absent", "--init: s3://tables/absent: file does not exist"},
			{"AWS_SECRET_ACCESS_KEY=wrong", "--data s3://tables/whole.csv", "SignatureDoesNotMatch"},
			{"AWS_ACCESS_KEY_ID=reader", "--upload s3://tables/second", "refused the keys in AWS_ACCESS_KEY_ID"},
			{"AWS_ACCESS_KEY_ID=reader", "--upload results", "--upload must be of the form"},
			{"A=", "--upload s3://tables/foreign --overwrite", "a model.safetensors of unknown origin"},
			{"A=", "--upload s3://tables/their-table --overwrite", "a holdout.csv of unknown origin"},
			{"A=", "--upload s3://tables/their-run --overwrite", "a run.json of unknown origin"},
			{"A=", "--upload s3://tables/mixed --overwrite", "a holdout.csv of unknown origin"},
			{"A=", "--init s3://tables//first/./model.safetensors --upload s3://tables/first --overwrite", "would lose the model"},
			{"A=", "--data s3://tables/parts --upload s3://tables/parts/run", "would be read as rows"},
			{"A=", "--test-data s3://tables/mine/holdout.csv --upload s3://tables/mine --overwrite", "would replace the table"},
			{"A=", "--config " + overlay, "s3://<bucket>/runs/first is not of the form"},
			{"A=", "--init s3://tables/first/model.safetensors --upload s3://tables/first/", "would lose the model"},
			{"A=", "--out s3://tables/second", "--out must be a directory"},
		} {
			b.with(c.variable).start("%s", override(s3Training+" --out run", c.flags)).exits(2).says(c.says)
		}
		if b.has("run") {
			t.Error("a run was begun")
		}
		b.holds("foreign", "model.safetensors")
	})

	story("of two runs that finish into one prefix, the second fails", func(_ *testing.T, b bucket) {
		b.through(func(r *http.Request, _ *httputil.ReverseProxy) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "run.json") {
				b.put("contested/run.json", "{}")
			}
		}).start(s3Training + " --data s3://tables/whole.csv --upload s3://tables/contested").exits(1).says("written by someone else")
		b.holds("contested", "run.json")
	})

	story("an outage in a download is no input error", func(_ *testing.T, b bucket) {
		b.through(func(r *http.Request, relay *httputil.ReverseProxy) {
			relay.ModifyResponse = func(answer *http.Response) error {
				if answer.Body = cutShort(answer.Body, 5000); r.Header.Get("Range") != "" {
					return errors.New("the server is down")
				}
				return nil
			}
		}).start(s3Training + " --data s3://tables/whole.csv").exits(1).says("try again later")
	})

	story("another run is replaced only when asked, and a failed upload is retried without training", func(t *testing.T, b bucket) {
		command := s3Training + " --data s3://tables/whole.csv --upload s3://tables/third/ --out run"
		b.run("%s --seed 1", command)
		b.start("%s2", command).exits(2).says("s3://tables/third/ holds a different run").says("--seed")

		old := b.get("third/model.safetensors") + b.get("third/run.json")
		var spoiled atomic.Value
		m := b.through(func(r *http.Request, _ *httputil.ReverseProxy) {
			if r.Method == http.MethodPut && path.Base(r.URL.Path) == spoiled.Load() {
				r.Body = cutShort(r.Body, r.ContentLength/2)
			}
		})
		spoiled.Store("model.safetensors")
		m.start("%s --overwrite", command).exits(1).says("The results are safe in run")
		if b.get("third/model.safetensors")+b.get("third/run.json") != old {
			t.Error("the first run's model or identity did not outlast a failed replacement")
		}
		spoiled.Store("report.html")
		m.start("%s --overwrite", command).exits(1).says("already finished")
		b.holds("third", "holdout.csv", "model.safetensors", "run.json")
		spoiled.Store("")
		m.run("%s --overwrite", command).says("already finished")
		b.holds("third", results...)
		if b.get("third/model.safetensors") != want {
			t.Error("the model is not the second run's")
		}
	})
}
