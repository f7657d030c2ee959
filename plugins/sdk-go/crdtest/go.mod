// The path lets these tests import the SDK's internal packages. They are apart from it because the kinds that they derive
// must be in ordinary source files, which would be copied into every project.
module phasegate.dev/sdk/crdtest

go 1.24.0

require phasegate.dev/sdk v0.0.0

replace phasegate.dev/sdk => ../sdk
