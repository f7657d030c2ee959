module phasegate.dev/probe

go 1.24.0

require phasegate.dev/sdk v0.0.0

replace phasegate.dev/sdk => ../sdk
