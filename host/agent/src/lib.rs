//! Runs the steps of a node's tasks.
