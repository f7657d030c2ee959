module phasegate.dev/sdk

go 1.24.0
