//! The runs of the page's suites, and whether those on show are still true.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use runthrough_engine::formats::LoadOptions;
use runthrough_engine::service::{Click, Shelf};
use runthrough_messages::{Reach, RunRequest, Standing, Update};
use runthrough_results::{Code, Diagnostic, Gates, Severity};

use super::lock;
use super::updates::Updates;
use crate::cli::basis::{Basis, Outputs};
use crate::discover::Found;
use crate::disk::Disk;
use crate::host::Machine;
use crate::net::Network;
use crate::{halt, pool};

/// Each basis of a suite's results, with the paths that differed from it when the page was last told.
type Told = Vec<(Arc<Basis>, Vec<String>)>;

/// Its maps are by the path of a suite's main file.
pub struct Runs {
    gates: Gates,
    /// The caps count all runs together.
    network: Arc<Network>,
    shelves: Mutex<BTreeMap<String, Shelf<Basis>>>,
    told: Mutex<BTreeMap<String, Told>>,
    outputs: Mutex<Outputs>,
    /// Held by whatever starts programs, as Stop ends them all.
    pub programs: Mutex<()>,
}

pub fn disk(root: &Path) -> Disk {
    let mut disk = Disk::new(root, pool::cores());
    disk.refuses_hidden_files = true;
    disk
}

impl Runs {
    pub fn new(gates: Gates, network: Arc<Network>) -> Self {
        let (shelves, told, outputs, programs) = Default::default();
        Self { gates, network, shelves, told, outputs, programs }
    }

    /// Whether another run would now tell the page something new.
    pub fn have_news(&self) -> bool {
        let (mut told, outputs, mut has_news) = (lock(&self.told), lock(&self.outputs), false);
        for (basis, known) in told.values_mut().flatten() {
            let changed = basis.changed(&outputs);
            has_news |= changed != std::mem::replace(known, changed.clone());
        }
        has_news
    }

    /// `blank` names the suite, and is what each update starts from.
    pub fn run(
        &self,
        request: &RunRequest,
        (found, blank): (&Found, Update),
        is_stopped: &(dyn Fn() -> bool + Sync),
        send: &mut (dyn FnMut(Update) + Send),
    ) {
        let click = match (request.reach, &request.run) {
            (Reach::Offline, _) => return self.play(None, (found, blank), is_stopped, send),
            (_, Some(id)) => Click::One(id.clone()),
            (Reach::Usual, None) => Click::Run,
            (Reach::Live, None) => Click::Live,
            (Reach::Record, None) => Click::Record,
        };
        let _turn = lock(&self.programs);
        halt::when(is_stopped, || self.play(Some(click), (found, blank), is_stopped, send));
    }

    fn play(
        &self,
        click: Option<Click>,
        (found, blank): (&Found, Update),
        is_stopped: &(dyn Fn() -> bool + Sync),
        send: &mut (dyn FnMut(Update) + Send),
    ) {
        let (mut shelves, main) = (lock(&self.shelves), blank.suite.clone().unwrap_or_default());
        if is_stopped() {
            return;
        }
        let (began, disk, plain) = (SystemTime::now(), disk(&found.root), LoadOptions::default());
        let attempt = found.load_from(&disk, &if click.is_some() { found.importing(&plain) } else { plain });
        let basis = Basis::of_load(disk, &attempt, began);
        let basis = Arc::new(if click.is_some() { basis.with_program(&attempt) } else { basis });
        lock(&self.told).insert(main.clone(), vec![(basis.clone(), Vec::new())]);
        let loaded = match attempt {
            Ok(loaded) => [loaded],
            Err(unloaded) => return send(Update { diagnostics: unloaded.diagnostics, ..blank }),
        };

        // A new one each time, so that an agent's process is started with its latest code.
        let mut machine = Machine::default();
        machine.shared.network = self.network.clone();
        let shelf = shelves.entry(main.clone()).or_insert_with(|| Shelf::new(self.gates));
        let was_clicked = click.is_some();
        let mut updates = Updates::new(&loaded[0].suite, blank, was_clicked, send);
        let click = click.map(|click| (click, basis.clone()));
        let showing = shelf.run(&loaded, click, &machine, is_stopped, |shown| updates.add(shown));

        let mut outputs = lock(&self.outputs);
        if was_clicked {
            outputs.learn([&*basis]);
        }
        let kept: Told = shelf.bases().into_iter().map(|basis| (basis.clone(), basis.changed(&outputs))).collect();
        drop(outputs);
        let stale = shelf.stale(&showing, &loaded[0], &kept);
        lock(&self.told).entry(main).or_default().extend(kept);
        let standing = Standing {
            exit_code: showing.concluded.conclusion as u8,
            unplayed: showing.unplayed,
            stale: stale.runs,
            changed: Vec::from_iter(stale.causes),
        };
        let problems = showing.problems.iter().map(|text| Diagnostic::new(Severity::Error, Code::Other, None, text));
        updates.finish(&showing.concluded.summary.results, standing, problems);
    }
}
