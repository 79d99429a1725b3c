//! Puts the built site in the binary, if `RUNTHROUGH_BUILD_SITE` names its folder.

use std::fmt::Write;
use std::path::PathBuf;

const VARIABLE: &str = "RUNTHROUGH_BUILD_SITE";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let mut entries = String::new();
    if let Some(site) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
        let site = std::path::absolute(site)?;
        println!("cargo::rerun-if-changed={}", site.display());
        for entry in walkdir::WalkDir::new(&site).sort_by_file_name() {
            let path = entry?.into_path();
            if path.is_file() {
                let name = path.strip_prefix(&site)?.to_string_lossy().replace('\\', "/");
                writeln!(entries, "({name:?}, include_bytes!({path:?})),")?;
            }
        }
    }
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(out.join("site.rs"), format!("&[{entries}]"))?)
}
