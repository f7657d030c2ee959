//! Lists the components that `cargo xtask plugins` has built, each with the folder of its family.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=components");
    let mut names = Vec::new();
    for entry in fs::read_dir("components")? {
        names.extend(entry?.file_name().to_string_lossy().strip_suffix(".wasm.zst").map(String::from));
    }
    names.sort();
    let families = fs::read_dir("..")?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let mut entries = String::new();
    for name in names {
        if let Some(family) = families.iter().find(|family| family.join(&name).join("config.yaml").exists()) {
            entries += &format!("bundled!({name:?}, {family:?}, {}),", family.ends_with("guards"));
        }
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out_dir.join("plugins.rs"), format!("&[{entries}]"))
}
