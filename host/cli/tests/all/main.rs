//! Tests that run the built `phasegate` against real parts. One binary, one module per topic.

mod testbed;
mod harness;
