package cli

import (
	"os"
	"runtime/debug"
)

// abortOnCrash makes a panic, or running out of memory, end the process with SIGABRT. Go would exit with 2,
// which tells a supervisor not to retry. A core file would hold rows and the token, so only GOTRACEBACK=crash asks for one.
func abortOnCrash() {
	if os.Getenv("GOTRACEBACK") != "crash" {
		forbidCoreFiles()
	}
	debug.SetTraceback("crash")
}
