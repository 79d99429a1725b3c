//! Paths inside a pack: relative, with `/` separators.

const LONGEST: usize = 1024;

/// Refuses a path that could leave its folder when unzipped, or that no file system takes.
pub fn check(path: &str) -> Result<(), String> {
    let bad_part = |part: &str| matches!(part.trim(), "" | "." | "..");
    let has_drive = path.as_bytes().get(1) == Some(&b':');
    if path.len() > LONGEST {
        Err(format!("a file's path is over the limit of {LONGEST} bytes"))
    } else if path.split('/').any(bad_part) || has_drive || path.contains(|c: char| c.is_control() || c == '\\') {
        Err(format!("{path:?} is not a path inside the pack, such as scenarios/refund.yaml"))
    } else {
        Ok(())
    }
}

/// Whether a file or folder belongs in a pack. Hidden files do not, so `.env` never reaches a share link.
pub fn is_wanted(path: &str) -> bool {
    let clutter = |part: &str| part.starts_with('.') || matches!(part, "node_modules" | "__MACOSX" | "__pycache__");
    // Below these two folders, any name may hold tests.
    let mut above_tests = path.split('/').skip(1).take_while(|part| !matches!(*part, "scenarios" | "checks"));
    let is_output = !path.starts_with("scenarios/")
        && !path.starts_with("checks/")
        && above_tests.any(|part| matches!(part, "out" | "target"));
    !path.split('/').any(clutter) && !is_output
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The path of `file`, which is relative to the folder of the file `suite` and may start with `../`.
pub fn beside(suite: &str, file: &str) -> String {
    let (mut base, mut rest) = (folder(suite), file);
    while let Some(below) = rest.strip_prefix("../") {
        (base, rest) = (folder(base), below);
    }
    if base.is_empty() { rest.to_owned() } else { format!("{base}/{rest}") }
}
