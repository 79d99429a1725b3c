//! A scratch folder in which to run the binary.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

pub struct Project(tempfile::TempDir);

pub struct Finished {
    pub code: i32,
    /// Standard output, then standard error.
    pub text: String,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    /// A copy of a folder of this repository, such as `packs/support`.
    pub fn copy_of(folder: &str) -> Self {
        let (project, source) = (Self::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
        for entry in
            walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
        {
            project.write(entry.path().strip_prefix(&source).unwrap(), std::fs::read(entry.path()).unwrap());
        }
        project
    }

    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Replaces the first `from`, which must be there.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "{path} has no {from:?}");
        self.write(path, text.replacen(from, to, 1));
    }

    /// The binary, with none of the developer's keys or settings. `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_runthrough"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path()).env_clear();
        command
            .envs(["PATH", "HOME", "SYSTEMROOT"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
    }

    pub fn run(&self, arguments: &str) -> Finished {
        self.run_with(arguments, &[])
    }

    pub fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Finished {
        let output = self.command(arguments).envs(variables.iter().copied()).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Finished { code: output.status.code().unwrap_or(-1), text }
    }

    pub fn results(&self) -> Value {
        serde_json::from_str(&self.read("out/results.json")).unwrap()
    }
}

impl Finished {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.text.contains(part), "no {part:?} in:\n{}", self.text);
        self
    }

    #[track_caller]
    pub fn never_says(self, part: &str) -> Self {
        assert!(!self.text.contains(part), "{part:?} is in:\n{}", self.text);
        self
    }
}

/// A run's events of one kind.
pub fn events<'a>(run: &'a Value, kind: &str) -> Vec<&'a Value> {
    run["events"].as_array().unwrap().iter().filter(|event| event["kind"] == kind).collect()
}

/// A row of `tests/doors.json`: a suite, and what `runthrough run` exits with. Every other front door must agree.
pub struct Row {
    pub name: String,
    pub exits: i32,
    pub variables: Vec<(String, String)>,
    pub project: Project,
}

pub fn table_of_suites() -> Vec<Row> {
    let pairs = |map: &Value| -> Vec<_> {
        map.as_object().unwrap().iter().map(|(key, text)| (key.clone(), text.as_str().unwrap().to_owned())).collect()
    };
    let row = |row: Value| {
        let project = Project::new(&[]);
        pairs(&row["files"]).iter().for_each(|(path, text)| project.write(path, text));
        let (name, exits) = (row["name"].as_str().unwrap().to_owned(), row["exits"].as_i64().unwrap() as i32);
        Row { name, exits, variables: pairs(&row["variables"]), project }
    };
    serde_json::from_str::<Vec<Value>>(include_str!("../doors.json")).unwrap().into_iter().map(row).collect()
}
