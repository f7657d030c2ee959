//! The plugin's behaviour, run natively against stand-ins for the other controllers.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail by panicking")]

mod collaset;
mod crashes;
mod deployment;
mod downtime;
mod job;
mod kuperator;
mod outages;
mod stories;
mod world;
