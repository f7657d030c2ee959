//! Finds or installs the Wasm target and the cluster binaries.
