//! A scratch folder, an interpreter to make specimens in it, and the command to run on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use etymon_compile::python::Compilers;
use etymon_pyc::Version;
use serde_json::Value;
use tempfile::TempDir;

/// A line that the source of the usual specimen must have.
pub const LINE: &str = "total += shape.width * scale";

static PYTHONS: LazyLock<Vec<(Version, PathBuf)>> = LazyLock::new(|| {
    let compilers = Compilers::default();
    let find = |version: Version| {
        Some((version, compilers.matching(version.minor(), version.magic())?.executable().into()))
    };
    let found: Vec<_> = Version::all().filter_map(find).collect();
    assert!(!found.is_empty(), "these tests need one of Python 3.8 to 3.15");
    found
});

pub struct Lab {
    folder: TempDir,
    pub version: Version,
    pub python: &'static Path,
}

pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    /// One for each interpreter on the machine, with the files that `script` writes.
    pub fn each(script: &str) -> impl DoubleEndedIterator<Item = Self> {
        PYTHONS.iter().map(move |(version, python)| {
            let lab = Self { folder: TempDir::new().unwrap(), version: *version, python };
            let prelude = include_str!("specimens.py");
            let script = format!("{prelude}\nMINOR = {}\n{script}", version.minor());
            let mut command = Command::new(python);
            let made = command
                .args(["-I", "-S", "-c", &script])
                .current_dir(&lab.folder)
                .output()
                .unwrap();
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
            lab
        })
    }

    /// The one for the newest interpreter.
    pub fn new(script: &str) -> Self {
        Self::each(script).next_back().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// `etymon` with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_etymon"));
        command.args(arguments.split(' ')).args(["--threads", "2"]).current_dir(&self.folder);
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// The documents of `etymon decompile PATHS -o out`, which must end with `status`.
    pub fn decompile(&self, paths: &str, status: i32) -> Vec<Value> {
        let run = self.run(&format!("decompile {paths} -o out --format json"));
        assert_eq!(run.status, status, "Python {}: {}", self.version, run.stderr);
        run.documents()
    }

    /// Checks that `document` is the usual specimen, verified and written to `output`.
    pub fn assert_recovered(&self, document: &Value, output: &str) {
        assert_eq!(document["verdict"], "verified", "Python {}: {document}", self.version);
        assert_eq!(Path::new(document["output"].as_str().unwrap()), Path::new(output));
        assert!(self.read(output).contains(LINE), "{}", self.read(output));
    }

    /// Checks that the file `name` is refused with a message that names it and holds `cause`.
    pub fn assert_refused(&self, name: &str, cause: &str) {
        let Run { status, stderr, .. } = self.run(&format!("decompile {name} -o out"));
        assert_eq!(status, 2, "{name}: {stderr}");
        assert!(
            stderr.contains(&format!("error: {name}")) && stderr.contains(cause),
            "{name}: {stderr}"
        );
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { status: output.status.code().expect("it was killed"), stdout, stderr }
    }

    pub fn documents(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub fn notes(document: &Value) -> String {
    document["notes"].to_string()
}
