//! `runthrough run --watch`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use notify::{RecursiveMode, Watcher};

use super::args::RunArgs;
use super::terminal::Terminal;
use super::{CommandResult, run};
use crate::discover::inputs_of;
use crate::disk::Disk;

/// An editor saves in several steps.
const QUIET: Duration = Duration::from_millis(80);
const MOST_LOADS: u32 = 3;

pub fn watch(args: &RunArgs, terminal: &Terminal) -> CommandResult {
    let suites = args.suites.find()?;
    let roots: Vec<PathBuf> = suites.iter().map(|found| resolved(&found.root)).collect();
    let home = std::env::current_dir().map_err(|error| format!("cannot find the current folder: {error}"))?;
    let env_files: Vec<_> = roots.iter().chain([&home]).map(|folder| resolved(&folder.join(".env"))).collect();
    let mut loads = 0;
    loop {
        // The current folder may be among those that were replaced.
        let _ = std::env::set_current_dir(&home);
        let (started, attempts) = (Instant::now(), run::load(args, &suites)?);
        let inputs: Vec<_> =
            roots.iter().zip(&attempts).map(|(root, (_, attempt))| (root, inputs_of(attempt).clone())).collect();
        let still_hold = || inputs.iter().all(|(root, inputs)| inputs.still_hold(&Disk::new(root, 1)));
        let read: BTreeSet<_> =
            inputs.iter().flat_map(|(root, inputs)| inputs.paths().map(|path| resolved(&root.join(path)))).collect();
        let named: BTreeSet<_> = read.iter().chain(&env_files).collect();
        let (sender, events) = mpsc::channel();
        let _watcher = watcher(sender, &roots, &named).map_err(|error| format!("cannot watch the files: {error}"))?;
        // No event tells of a change between the load and the start of the watch. A log may never stop growing.
        loads += 1;
        if loads < MOST_LOADS && !still_hold() {
            continue;
        }
        loads = 0;
        terminal.settle(run::run_loaded(args, attempts, started, terminal));
        terminal.line("\nWatching for changes. Ctrl-C stops.");

        let output = &args.output;
        let own = [Some(&output.out), output.junit_file.as_ref(), output.markdown_file.as_ref()];
        let own: Vec<_> = own.into_iter().flatten().map(|path| resolved(path)).collect();
        let touched = |event: notify::Event| {
            let is_move = event.kind.is_create()
                || event.kind.is_remove()
                || matches!(event.kind, notify::EventKind::Modify(notify::event::ModifyKind::Name(_)));
            let holds_a_file = |path: &PathBuf| {
                is_move && roots.iter().chain(named.iter().copied()).any(|file| file.starts_with(path))
            };
            let matters = |path: &PathBuf| named.contains(path) || holds_a_file(path) || is_source(path, &roots, &own);
            event.paths.into_iter().filter(|path| !event.kind.is_access() && matters(path)).collect::<Vec<_>>()
        };
        loop {
            let first = events.iter().flatten().map(touched).find(|paths| !paths.is_empty());
            let mut paths = first.ok_or_else(|| "the files can no longer be watched".to_owned())?;
            paths.extend(std::iter::from_fn(|| events.recv_timeout(QUIET).ok()).flatten().flat_map(touched));
            // Of a file that no load read, such as an agent's code, only the event can tell.
            if paths.iter().any(|path| !read.contains(path)) || !still_hold() {
                break;
            }
        }
        terminal.clear_screen();
    }
}

/// A new one for each run, since a watch stays with the old folder when a checkout or a sync replaces it.
fn watcher(
    sender: impl notify::EventHandler,
    roots: &[PathBuf],
    named: &BTreeSet<&PathBuf>,
) -> notify::Result<impl Watcher> {
    let mut watcher = notify::recommended_watcher(sender)?;
    let files = roots.iter().chain(named.iter().copied());
    let holders = files.filter_map(|path| path.ancestors().skip(1).find(|folder| folder.is_dir()));
    for folder in holders.filter(|folder| !roots.iter().any(|root| folder.starts_with(root))).collect::<BTreeSet<_>>() {
        // A folder above the suite may be one that the user cannot list.
        let _ = watcher.watch(folder, RecursiveMode::NonRecursive);
    }
    for root in roots.iter().filter(|root| root.is_dir()) {
        watcher.watch(root, RecursiveMode::Recursive)?;
    }
    Ok(watcher)
}

fn resolved(path: &Path) -> PathBuf {
    let of_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(of_folder).unwrap_or_else(|| path.to_owned())
}

/// Whether a file that the suite does not name may still be a part of it, or of its agent. Reports, logs and an agent's
/// databases must not set off another run.
fn is_source(path: &Path, roots: &[PathBuf], own: &[PathBuf]) -> bool {
    const ENDINGS: [&str; 12] = ["yaml", "yml", "json", "rhai", "md", "txt", "j2", "jinja", "py", "js", "mjs", "ts"];
    const REPORTS: [&str; 3] = ["results.json", "results.md", "index.json"];
    let Some(inside) = roots.iter().find_map(|root| path.strip_prefix(root).ok()) else { return false };
    let is_report =
        |own: &PathBuf| path == own || path.parent() == Some(own) && REPORTS.iter().any(|name| path.ends_with(name));
    let is_hidden = inside.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    let is_folder_of_tests =
        path.extension().is_none() && ["scenarios", "checks"].iter().any(|name| inside.starts_with(name));
    !is_hidden
        && !own.iter().any(is_report)
        && (is_folder_of_tests || runthrough_engine::lang::files::has_extension(&path.to_string_lossy(), &ENDINGS))
}
