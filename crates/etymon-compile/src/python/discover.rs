//! Where interpreters are installed. Names only: whether one fits is asked of the interpreter.

use std::env::{self, consts::EXE_SUFFIX};
use std::path::{self, Path, PathBuf};
use std::{fs, io};

/// The file that the user means by `--python EXE`: a path, or a name on `PATH`.
pub fn resolve(executable: &Path) -> io::Result<PathBuf> {
    let is_bare_name = executable.components().count() == 1;
    let on_path = || on_path(&executable.to_string_lossy()).next();
    is_bare_name.then(on_path).flatten().map_or_else(|| path::absolute(executable), Ok)
}

/// Files that may be CPython 3.`minor`, the likeliest first.
pub fn candidates(minor: u8) -> Vec<PathBuf> {
    let versioned = on_path(&format!("python3.{minor}"));
    let unversioned = on_path("python3").chain(on_path("python"));
    // A shim is a slow script that fails for versions not selected, so it is the last resort.
    let is_shim = |path: &PathBuf| path.parent().is_some_and(|folder| folder.ends_with("shims"));
    let (shims, mut found): (Vec<_>, Vec<_>) = versioned.partition(is_shim);
    for (folder, prefix) in installers(minor) {
        found.extend(installations(&folder, &prefix));
    }
    found.extend(unversioned.filter(|path| !is_shim(path)));
    found.extend(shims);
    found
}

/// Relative entries of `PATH` are passed over: the current folder may hold a sample's own `python`.
fn on_path(name: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let name = format!("{}{EXE_SUFFIX}", name.trim_end_matches(EXE_SUFFIX));
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let files = folders.into_iter().map(move |folder| folder.join(&name));
    files.filter(|file| file.is_absolute() && file.is_file())
}

/// The folders of pyenv, uv and python.org's Windows installer, with how each names this version.
fn installers(minor: u8) -> Vec<(PathBuf, String)> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let home = |tail| env::home_dir().map(|home| home.join(tail));
    let pyenv = variable("PYENV_ROOT").or_else(|| home(".pyenv"));
    let data = variable("XDG_DATA_HOME").or_else(|| variable("APPDATA"));
    let data = data.or_else(|| home(".local/share"));
    let uv = variable("UV_PYTHON_INSTALL_DIR").or_else(|| Some(data?.join("uv/python")));
    let windows = variable("LOCALAPPDATA").map(|folder| folder.join("Programs/Python"));
    [
        (pyenv.map(|root| root.join("versions")), format!("3.{minor}")),
        (uv, format!("cpython-3.{minor}")),
        (windows, format!("Python3{minor}")),
    ]
    .into_iter()
    .filter_map(|(folder, prefix)| Some((folder?, prefix)))
    .collect()
}

fn installations(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .flat_map(|entry| ["bin/python3", "python.exe"].map(|tail| entry.path().join(tail)))
        .filter(|file| file.is_file())
        .collect();
    found.sort();
    found
}
