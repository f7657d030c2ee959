//! The pure rollout scheduler.
