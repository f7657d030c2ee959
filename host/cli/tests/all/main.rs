//! Tests that run the built `phasegate` against real parts. One binary, one module per topic.

mod agent;
mod authors;
mod deploy;
mod deploy_dist;
mod fault_proxy;
mod faults;
mod harness;
mod host;
mod install;
mod job_commands;
mod kubeedge;
mod kuscia;
mod languages;
mod misbehaving;
mod output;
mod pod_replace;
mod proxies;
mod push;
mod real_node;
mod releases;
mod rollouts;
mod safety;
mod sandbox;
mod serve_as;
mod testbed;
mod tutorial;
