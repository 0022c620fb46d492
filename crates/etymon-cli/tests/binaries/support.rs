//! Builds programs, runs etymon, and knows the right answers from `nm`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

pub const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/binaries/fixtures");

/// A folder to work in, which holds `toolkit.c`.
pub struct Bench {
    folder: TempDir,
    /// What an argument `index` stands for, unless it is the command.
    pub index: String,
}

pub struct Run {
    pub code: i32,
    pub out: String,
    pub errors: String,
}

/// The names of each function, by address.
pub type Truth = BTreeMap<u64, Vec<String>>;

impl Bench {
    pub fn new() -> Self {
        let bench = Self { folder: tempfile::tempdir().unwrap(), index: "index".into() };
        fs::copy(Path::new(FIXTURES).join("toolkit.c"), bench.path("toolkit.c")).unwrap();
        bench
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// Runs a shell command that must succeed, and returns what it printed.
    pub fn shell(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(self.folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// Builds the toolkit as `name`, and as `name.stripped`.
    pub fn build(&self, name: &str, compiler: &str) -> Truth {
        self.shell(&format!("{compiler} toolkit.c -o {name} && strip {name} -o {name}.stripped"));
        self.truth(name)
    }

    /// Without cold parts, and without the start-up code, which has no sizes.
    pub fn truth(&self, name: &str) -> Truth {
        let mut truth = Truth::new();
        for line in self.shell(&format!("nm --defined-only -S {name}")).lines() {
            if let [address, _, "t" | "T" | "W" | "i", name] =
                line.split(' ').collect::<Vec<_>>()[..]
                && !name.contains(".cold")
            {
                truth
                    .entry(u64::from_str_radix(address, 16).unwrap())
                    .or_default()
                    .push(name.to_owned());
            }
        }
        truth
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_etymon"));
        let meant = |(place, word)| if place > 0 && word == "index" { &*self.index } else { word };
        command.args(arguments.split(' ').enumerate().map(meant)).current_dir(self.folder.path());
        command.env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run {
            code: output
                .status
                .code()
                .unwrap_or_else(|| panic!("{arguments} was killed: {errors}")),
            out,
            errors,
        }
    }

    /// The documents of a command that must succeed.
    pub fn documents(&self, arguments: &str) -> Vec<Value> {
        let run = self.run(&format!("{arguments} --format json"));
        assert_eq!(run.code, 0, "{arguments}: {}", run.errors);
        run.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn identify(&self, arguments: &str) -> Value {
        self.documents(&format!("identify {arguments}")).remove(0)
    }

    /// Checks that a command does nothing but say `expected`.
    pub fn refuses(&self, arguments: &str, expected: &[&str]) {
        let run = self.run(arguments);
        assert_eq!((run.code, run.out.as_str()), (2, ""), "{arguments}: {}", run.errors);
        for part in expected {
            assert!(run.errors.contains(part), "{arguments}: no {part:?} in {}", run.errors);
        }
    }
}

pub fn functions(document: &Value) -> &[Value] {
    document["functions"].as_array().unwrap()
}

pub fn address(function: &Value) -> u64 {
    u64::from_str_radix(&function["address"].as_str().unwrap()[2..], 16).unwrap()
}

pub fn address_of(truth: &Truth, name: &str) -> u64 {
    *truth.iter().find(|(_, names)| names.iter().any(|own| own == name)).unwrap().0
}

/// The names given by matching: those that are right, and those that are wrong.
pub fn marked(document: &Value, truth: &Truth) -> (Vec<String>, Vec<String>) {
    let stem = |name: &str| {
        name.split('.')
            .next()
            .unwrap()
            .trim_start_matches("__GI_")
            .trim_start_matches('_')
            .to_owned()
    };
    let (mut right, mut wrong) = (Vec::new(), Vec::new());
    for function in functions(document).iter().filter(|function| function["origin"] == "match") {
        let name = function["name"].as_str().unwrap();
        if let Some(names) = truth.get(&address(function)) {
            if names.iter().any(|own| stem(own) == stem(name)) { &mut right } else { &mut wrong }
                .push(name.to_owned());
        }
    }
    (right, wrong)
}

/// Makes an ELF file look as `sstrip` leaves it.
pub fn without_section_headers(mut elf: Vec<u8>) -> Vec<u8> {
    elf[0x28..0x30].fill(0);
    elf[0x3c..0x40].fill(0);
    elf
}
