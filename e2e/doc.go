// Package e2e tests the built commands as separate processes, the way users run them.
package e2e
