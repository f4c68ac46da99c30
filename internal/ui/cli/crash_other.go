//go:build !unix

package cli

// abortOnCrash can do nothing on Windows, where Go gives a panic the status 2 under every setting.
func abortOnCrash() {}
