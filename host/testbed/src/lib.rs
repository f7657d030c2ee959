//! A real local control plane for development, tests and benchmarks.
