//! Prints the host's own CRDs as a JSON array, for `cargo xtask plugins`.

fn main() -> serde_json::Result<()> {
    serde_json::to_writer(std::io::stdout().lock(), &phasegate_api::crds())
}
