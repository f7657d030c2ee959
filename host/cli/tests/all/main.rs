//! Tests that run the built `phasegate` against real parts. One binary, one module per topic.

mod deploy_dist;
mod deploy;
mod push;
mod install;
mod agent;
mod authors;
mod misbehaving;
mod sandbox;
mod job_commands;
mod kubeedge;
mod kuscia;
mod languages;
mod tutorial;
mod pod_replace;
mod fault_proxy;
mod faults;
mod harness;
mod host;
mod real_node;
mod testbed;
