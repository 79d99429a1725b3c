//! Results whose runs wait in a temporary file, so that memory does not grow with their number.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use runthrough_results::{ResultsWriter, Run, StoredRuns, Summary, json, read_results};

const BUFFER_BYTES: usize = 256 << 10;

fn unusable(error: io::Error) -> String {
    format!("cannot keep the runs in a temporary file in {}: {error}", std::env::temp_dir().display())
}

/// Takes the text of each run as it comes.
pub struct Spool {
    file: BufWriter<File>,
    places: Vec<Range<u64>>,
}

impl Spool {
    pub fn new() -> Result<Self, String> {
        let file = BufWriter::with_capacity(BUFFER_BYTES, tempfile::tempfile().map_err(unusable)?);
        Ok(Self { file, places: Vec::new() })
    }

    pub fn add(&mut self, run: &[u8]) -> Result<(), String> {
        let start = self.places.last().map_or(0, |last| last.end);
        self.places.push(start..start + run.len() as u64);
        self.file.write_all(run).map_err(unusable)
    }

    /// The summary's outlines are those of the runs that were added, in the same order.
    pub fn finish(self, summary: Summary) -> Result<Archive, String> {
        let file = self.file.into_inner().map_err(|error| unusable(error.into_error()))?;
        Ok(Archive { summary, file: Mutex::new(file), places: self.places })
    }
}

pub struct Archive {
    pub summary: Summary,
    file: Mutex<File>,
    /// Of each outline's run.
    places: Vec<Range<u64>>,
}

impl Archive {
    /// Reads a `results.json` of any size.
    pub fn read(path: &Path) -> Result<Self, String> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let mut text = BufReader::with_capacity(BUFFER_BYTES, File::open(path).map_err(unreadable)?);
        skip_byte_order_mark(&mut text).map_err(unreadable)?;

        let (mut spool, mut outlines) = (Spool::new()?, Vec::new());
        let mut take_run = |written: &str| {
            let run: Run =
                json::read_stored(written).map_err(|error| format!("in run {}, {error}", outlines.len() + 1))?;
            outlines.push(run.outline());
            // Written anew, so that the spacing of the input does not reach the output.
            spool.add(&serde_json::to_vec(&run).expect("a run has string keys only"))
        };
        let results = read_results(text, &mut take_run).map_err(|problem| format!("{}: {problem}", path.display()))?;

        let mut runs: Vec<_> = outlines.into_iter().zip(std::mem::take(&mut spool.places)).collect();
        runs.sort_by(|(a, _), (b, _)| a.key.cmp(&b.key));
        let (runs, places) = runs.into_iter().unzip();
        Spool { places, ..spool }.finish(Summary { runs, results })
    }

    /// Takes the other's copy of each store file that both have. Their stores then compare by their changes alone.
    pub fn share_store_files(&mut self, other: &Self) {
        for (id, content) in &mut self.summary.results.store_files {
            if let Some(same) = other.summary.results.store_files.get(id) {
                content.clone_from(same);
            }
        }
    }

    fn text(&self, place: &Range<u64>, text: &mut Vec<u8>) -> io::Result<()> {
        let mut file = self.file.lock().expect("nothing panics while it is held");
        text.resize((place.end - place.start) as usize, 0);
        file.seek(SeekFrom::Start(place.start))?;
        file.read_exact(text)
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let (mut writer, mut text) = (ResultsWriter::new(out)?, Vec::new());
        for place in &self.places {
            self.text(place, &mut text)?;
            writer.add(&text)?;
        }
        writer.finish(&self.summary.results).map(drop)
    }
}

impl StoredRuns for Archive {
    fn summary(&self) -> &Summary {
        &self.summary
    }

    fn run(&self, index: usize) -> Result<Cow<'_, Run>, String> {
        let mut text = Vec::new();
        self.text(&self.places[index], &mut text).map_err(unusable)?;
        let mut run: Run = json::read_stored(&String::from_utf8_lossy(&text))
            .map_err(|error| format!("cannot read a run back: {error}"))?;
        run.restore_stores(&self.summary.results.store_files)?;
        Ok(Cow::Owned(run))
    }
}

fn skip_byte_order_mark(text: &mut impl io::BufRead) -> io::Result<()> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    if text.fill_buf()?.starts_with(MARK) {
        text.consume(MARK.len());
    }
    Ok(())
}
