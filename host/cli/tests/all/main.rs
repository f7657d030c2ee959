//! Tests that run the built `phasegate` against real parts. One binary, one module per topic.

mod real_node;
mod testbed;
mod harness;
