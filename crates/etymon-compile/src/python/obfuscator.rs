//! A user's command that rewrites `.pyc` files, as a teacher.

use std::fs;
use std::time::Duration;

use etymon_core::limits::python_input::FILE_BYTES;
use etymon_core::{About, Result, files};

use crate::process;

/// Gives `command`, a line for the shell, the paths of all the modules, and reads them back.
pub fn obfuscate(command: &str, modules: &[Vec<u8>], limit: Duration) -> Result<Vec<Vec<u8>>> {
    let folder = tempfile::tempdir().about("the temporary folder")?;
    let paths =
        Vec::from_iter((0..modules.len()).map(|it| folder.path().join(format!("m{it}.pyc"))));
    paths.iter().zip(modules).try_for_each(|(path, data)| fs::write(path, data).about(path))?;
    let mut shell = process::command("sh");
    shell.args(["-c", &format!("{command} \"$@\""), "sh"]).args(&paths);
    process::run(&mut shell, limit).about("--obfuscator")?;
    paths.iter().map(|path| files::read(path, FILE_BYTES)).collect()
}
