//! Compiles, limits and calls plugins, and checks what they ask for.
