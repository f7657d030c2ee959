//! Reads OCI images and artifacts from registries and layout folders.
