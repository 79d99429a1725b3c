//! Each crate of the engine uses only those below it. Cargo forbids a circle; this fixes the order.

use std::path::Path;

/// From the bottom up, as `docs/architecture.md` shows them.
const LAYERS: [&str; 10] =
    ["results", "lang", "wire", "spec", "formats", "session", "search", "drivers", "analysis", "report"];

fn uses(folder: &Path) -> Vec<String> {
    let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let names = manifest.lines().filter_map(|line| line.strip_prefix("runthrough-")?.split(['.', ' ']).next());
    names.map(str::to_owned).collect()
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(uses(&root.join("results")), [""; 0]);
    let folders = root.join("engine").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let crates: Vec<_> = folders.filter(|folder| folder.join("Cargo.toml").exists()).collect();
    assert_eq!(crates.len(), LAYERS.len() - 1);
    for folder in crates {
        let height = LAYERS.iter().position(|layer| folder.ends_with(layer)).expect("each crate has a place in LAYERS");
        let used = uses(&folder);
        assert!(!used.is_empty());
        assert!(used.iter().all(|name| LAYERS[..height].contains(&name.as_str())), "{} uses {used:?}", LAYERS[height]);
    }
}

#[test]
fn the_page_and_the_views_do_not_link_the_engine() {
    for folder in ["web/app", "web/report", "web/messages", "web/files"] {
        let used = uses(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        assert!(
            used.iter().all(|name| ["results", "views", "messages", "files"].contains(&name.as_str())),
            "{folder} uses {used:?}"
        );
    }
}
