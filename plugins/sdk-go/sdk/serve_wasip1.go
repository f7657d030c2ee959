package sdk

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	_ "unsafe" // For go:linkname.
)

// levelFatal says why the plugin is about to trap.
const levelFatal = LevelError + 1

var servedPlugin Plugin

// Serve is all that main does. In a component, it hands the plugin to the host's call.
func Serve(plugin Plugin) { servedPlugin = plugin }

// Go runs no main in a module that exports functions, so each export starts with that.
//
//go:linkname runMain main.main
func runMain()

func served() Exports {
	runMain()
	return servedPlugin.Exports()
}

// reportPanic is deferred by each export. It gives the host one line as the cause, in place of every goroutine's stack.
func reportPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	wasmHost{}.Log(levelFatal, fmt.Sprintf("panicked at %s: %v", authorsLine(), cause))
	os.Exit(2)
}

// authorsLine is the innermost line on the stack that is neither in the standard library nor in this package.
func authorsLine() string {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers[:])])
	for {
		frame, more := frames.Next()
		domain, _, _ := strings.Cut(frame.File, "/")
		isAuthors := strings.Contains(domain, ".") && !strings.HasPrefix(frame.File, "phasegate.dev/sdk")
		if isAuthors || strings.HasPrefix(frame.Function, "main.") || !more {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
