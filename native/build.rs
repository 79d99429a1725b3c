//! Puts the Python side in the binary, and the built site too if `RUNTHROUGH_BUILD_SITE` names its folder.

use std::fmt::Write;
use std::path::PathBuf;

const VARIABLE: &str = "RUNTHROUGH_BUILD_SITE";

type BuildResult = Result<(), Box<dyn std::error::Error>>;

fn main() -> BuildResult {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let site = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty());
    embed("site.rs", site.map(PathBuf::from), |_| true)?;
    embed("python.rs", Some("native/python/runthrough_agent".into()), |name| name.ends_with(".py"))
}

/// Writes an expression that lists the folder's files, each with its content.
fn embed(file: &str, folder: Option<PathBuf>, is_wanted: fn(&str) -> bool) -> BuildResult {
    let mut entries = String::new();
    if let Some(folder) = folder {
        let folder = std::path::absolute(folder)?;
        println!("cargo::rerun-if-changed={}", folder.display());
        for entry in walkdir::WalkDir::new(&folder).sort_by_file_name() {
            let path = entry?.into_path();
            let name = path.strip_prefix(&folder)?.to_string_lossy().replace('\\', "/");
            if path.is_file() && is_wanted(&name) {
                writeln!(entries, "({name:?}, include_bytes!({path:?})),")?;
            }
        }
    }
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(out.join(file), format!("&[{entries}]"))?)
}
