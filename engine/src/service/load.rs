//! Loading a suite, or the part of one that the user named.

use runthrough_formats::LoadOptions;
use runthrough_lang::files::{Files, join};
use runthrough_results::{Code, Diagnostic, Severity};
use runthrough_spec::{Scenario, Suite};

use super::inputs::{Inputs, Noting};

/// Where a suite is.
pub struct Place<'a, Root> {
    pub root: Root,
    /// That folder as the user would type it.
    pub folder: &'a str,
    /// The name of its main file.
    pub entry: &'a str,
    /// The scenario files or folders that were named, if not the whole suite.
    pub only: &'a [String],
}

pub struct Loaded<Root> {
    pub suite: Suite,
    pub root: Root,
    pub inputs: Inputs,
    /// No path chose some of its scenarios.
    pub is_whole: bool,
}

/// A suite that does not load.
#[derive(Debug)]
pub struct Unloaded {
    /// At least one is an error.
    pub diagnostics: Vec<Diagnostic>,
    pub inputs: Inputs,
}

pub fn load<Root>(files: &dyn Files, place: Place<'_, Root>, options: &LoadOptions) -> Result<Loaded<Root>, Unloaded> {
    let noting = Noting::new(files);
    let suite = runthrough_formats::load(&noting, place.entry, options).and_then(|suite| narrowed(suite, &place));
    let inputs = noting.finish();
    match suite {
        Ok(suite) => Ok(Loaded { suite, root: place.root, inputs, is_whole: place.only.is_empty() }),
        Err(diagnostics) => Err(Unloaded { diagnostics, inputs }),
    }
}

fn narrowed<Root>(mut suite: Suite, place: &Place<'_, Root>) -> Result<Suite, Vec<Diagnostic>> {
    if place.only.is_empty() {
        return Ok(suite);
    }
    let is_within = |scenario: &Scenario, part: &str| {
        scenario.span.file.path.strip_prefix(part).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    if let Some(part) = place.only.iter().find(|part| !suite.scenarios.iter().any(|one| is_within(one, part))) {
        let message = format!("{} is not a pack, an Arena config or one of their scenarios", join(place.folder, part));
        return Err(vec![Diagnostic::new(Severity::Error, Code::Usage, None, message)]);
    }
    suite.scenarios.retain(|scenario| place.only.iter().any(|part| is_within(scenario, part)));
    // Waivers are about the whole suite: with a part of it they would seem to match no mutant.
    suite.waivers.clear();
    Ok(suite)
}

/// Results tell suites apart by name, so one that has the name of an earlier one does not load. Each is with its folder.
pub fn refuse_namesakes<Root>(suites: &mut [(String, Result<Loaded<Root>, Unloaded>)]) {
    let mut folders = std::collections::BTreeMap::new();
    for (folder, outcome) in suites {
        let Ok(Loaded { suite, inputs, .. }) = outcome else { continue };
        match folders.get(&suite.name) {
            Some(other) => {
                let message = format!("the suite in {other} is also named `{}`", suite.name);
                let diagnostics = vec![suite.span.error(Code::Duplicate, message)];
                *outcome = Err(Unloaded { diagnostics, inputs: std::mem::take(inputs) });
            }
            None => drop(
                folders.insert(suite.name.clone(), if folder.is_empty() { ".".to_owned() } else { folder.clone() }),
            ),
        }
    }
}

impl<Root> Loaded<Root> {
    /// Why it is refused beside suites that do run: their passes would hide that it tests nothing.
    pub(super) fn why_empty(&self) -> Option<String> {
        let Suite { name, scenarios, checks, .. } = &self.suite;
        (scenarios.is_empty() && checks.is_empty())
            .then(|| format!("`{name}` has no scenarios, so nothing ran; a pack's are in its scenarios/ folder"))
    }
}
