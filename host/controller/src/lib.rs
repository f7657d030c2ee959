//! The host: cache, plugin registry, job loop and rollout loop.
