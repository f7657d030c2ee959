//! The bundled plugins, prebuilt.
