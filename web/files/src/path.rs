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

/// Folders that hold no one's own files, unless they are inside one of [`OF_A_PACK`].
pub const NOT_SEARCHED: [&str; 6] = ["target", "node_modules", "dist", "venv", "__pycache__", "__MACOSX"];
/// A pack's own folders, in which a file or folder may have any name that is not hidden.
pub const OF_A_PACK: [&str; 6] = ["scenarios", "checks", "scripts", "recordings", "data", "prompts"];
const REPORTS: [&str; 7] = ["results", "report", "junit", "index", "mutants", "diff", "explore"];

/// The start of `path` for which it belongs to no pack, if it does not. Hidden files do not, so `.env` never reaches a
/// share link.
pub fn left_out_part(path: &str) -> Option<&str> {
    let (mut end, mut is_in_a_pack, mut parent) = (0, false, "");
    for part in path.split('/') {
        end += part.len() + 1;
        let is_report = parent == "out" && part.split_once('.').is_some_and(|(stem, _)| REPORTS.contains(&stem));
        if part.starts_with('.') || !is_in_a_pack && (NOT_SEARCHED.contains(&part) || is_report) {
            return Some(&path[..end - 1]);
        }
        (is_in_a_pack, parent) = (is_in_a_pack || OF_A_PACK.contains(&part), part);
    }
    None
}

pub fn is_wanted(path: &str) -> bool {
    left_out_part(path).is_none()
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
