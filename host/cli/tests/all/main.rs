//! Tests that run the built `phasegate` against real parts. One binary, one module per topic.

mod rollouts;
mod deploy_dist;
mod deploy;
mod push;
mod install;
mod agent;
mod authors;
mod fault_proxy;
mod faults;
mod harness;
mod host;
mod job_commands;
mod kubeedge;
mod kuscia;
mod languages;
mod misbehaving;
mod pod_replace;
mod real_node;
mod sandbox;
mod testbed;
mod tutorial;
