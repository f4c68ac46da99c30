// Package deploy holds the Kubernetes manifests, and the test that follows docs/kubernetes.md on a real cluster.
package deploy
