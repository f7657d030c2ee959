//! Lists the components that `cargo xtask plugins` has built.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=components");
    let mut names = Vec::new();
    for entry in fs::read_dir("components")? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".wasm.zst").map(String::from));
    }
    names.retain(|name| name != "change-freeze");
    names.sort();
    let entries: String = names.iter().map(|name| format!("bundled!({name:?}, \"..\"),")).collect();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out_dir.join("plugins.rs"), format!("&[{entries}]"))
}
