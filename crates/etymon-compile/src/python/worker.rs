//! One interpreter process that runs `worker.py`, and the messages to and from it.

use std::fmt;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use etymon_core::limits::python_input::{COMPILER_MEMORY, COMPILER_START_TIME, MEMBER_BYTES};

/// Which CPython an interpreter is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Release {
    pub minor: u8,
    pub patch: u8,
    pub magic: u16,
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "3.{}.{}", self.minor, self.patch)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The source is not valid in this Python. `line` counts from 1.
    #[error("{reason}")]
    Rejected { line: Option<usize>, reason: String },
    #[error("the interpreter gave no answer in {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("the interpreter stopped")]
    Stopped,
    #[error("is not CPython 3.8 or later")]
    NotCPython,
    #[error("cannot be started: {0}")]
    NotStarted(#[from] io::Error),
}

pub struct Worker {
    process: Child,
    requests: ChildStdin,
    answers: Receiver<Vec<u8>>,
}

impl Worker {
    pub fn start(executable: &Path) -> Result<(Self, Release), CompileError> {
        // -I and -S keep out the environment, the current folder and every installed package.
        let mut process = Command::new(executable)
            .args(["-I", "-S", "-B", "-Wignore", "-c", include_str!("worker.py")])
            .arg(COMPILER_MEMORY.to_string())
            .current_dir(executable.parent().unwrap_or(executable))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let requests = process.stdin.take().expect("standard input is piped");
        let mut output = process.stdout.take().expect("standard output is piped");
        let (sender, answers) = mpsc::sync_channel(1);
        let worker = Self { process, requests, answers };
        // A pipe has no portable timeout, and a channel has.
        thread::Builder::new().name("python answers".into()).spawn(move || {
            while read_message(&mut output).is_ok_and(|message| sender.send(message).is_ok()) {}
        })?;
        match worker.receive(COMPILER_START_TIME).as_deref() {
            Ok([3, minor, patch, low, high, name @ ..]) if name == b"cpython" => {
                let magic = u16::from_le_bytes([*low, *high]);
                Ok((worker, Release { minor: *minor, patch: *patch, magic }))
            }
            _ => Err(CompileError::NotCPython),
        }
    }

    /// After any error but `Rejected`, the worker is of no further use.
    pub fn compile(&mut self, source: &[u8], limit: Duration) -> Result<Vec<u8>, CompileError> {
        let length = u32::try_from(source.len()).map_err(|_| CompileError::Stopped)?;
        let request = [&length.to_le_bytes(), source].concat();
        self.requests.write_all(&request).map_err(|_| CompileError::Stopped)?;
        match self.receive(limit)?.as_slice() {
            [0, code @ ..] => Ok(code.to_vec()),
            [1, a, b, c, d, reason @ ..] => Err(CompileError::Rejected {
                line: Some(u32::from_le_bytes([*a, *b, *c, *d]) as usize).filter(|&line| line > 0),
                reason: String::from_utf8_lossy(reason).into_owned(),
            }),
            _ => Err(CompileError::Stopped),
        }
    }

    fn receive(&self, limit: Duration) -> Result<Vec<u8>, CompileError> {
        self.answers.recv_timeout(limit).map_err(|error| match error {
            RecvTimeoutError::Timeout => CompileError::TimedOut(limit),
            RecvTimeoutError::Disconnected => CompileError::Stopped,
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // Both fail only if the process has gone already.
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn read_message(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MEMBER_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = vec![0; length];
    from.read_exact(&mut message)?;
    Ok(message)
}
