module phasegate.dev/generate

go 1.24.0
