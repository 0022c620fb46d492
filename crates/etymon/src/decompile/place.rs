//! Where under the output folder each module goes. Names from an input are never trusted as paths.

use std::path::{Path, PathBuf};

use etymon_core::text::printable;

/// Leaves room for suffixes within the 255 bytes that file systems allow.
const LONGEST_NAME: usize = 200;

/// The path of an archive's member, or `None` if its name starts at a root or climbs.
pub fn of_member(name: &str) -> Option<PathBuf> {
    let parts = name.split(['/', '\\']);
    let has_drive = matches!(name.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z', b':', ..]);
    if name.starts_with(['/', '\\']) || has_drive || parts.clone().any(|part| part == "..") {
        return None;
    }
    let path: PathBuf = parts.filter(|part| !matches!(*part, "" | ".")).map(harmless).collect();
    Some(if path.as_os_str().is_empty() { "_".into() } else { path })
}

/// A file name that means nothing more to a terminal or to any system, Windows included.
fn harmless(name: &str) -> String {
    let is_plain = |c: char| {
        !"<>:\"|?*".contains(c) && printable(c.encode_utf8(&mut [0; 4])).len() == c.len_utf8()
    };
    let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
    let mut name: String = name.chars().map(|c| if is_plain(c) { c } else { '_' }).collect();
    let stem = name.split('.').next().unwrap_or_default().to_ascii_uppercase();
    let is_port = matches!(
        stem.as_bytes(),
        [b'C', b'O', b'M', b'0'..=b'9'] | [b'L', b'P', b'T', b'0'..=b'9']
    );
    if cfg!(windows) && (is_port || ["CON", "PRN", "AUX", "NUL"].contains(&&*stem)) {
        name.insert(0, '_');
    }
    // Windows drops these, which would turn `.. ` into `..`.
    if name.ends_with(['.', ' ']) {
        name.push('_');
    }
    name
}

/// The folder for what the archive at `place` holds.
pub fn of_contents(place: &Path) -> PathBuf {
    let mut folder = place.as_os_str().to_owned();
    folder.push("_extracted");
    folder.into()
}

/// `place` with `mark` before its extension.
pub fn marked(place: &Path, mark: &str) -> PathBuf {
    let mut name = place.file_stem().unwrap_or_default().to_owned();
    name.push(mark);
    place.with_file_name(name).with_added_extension(place.extension().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_names_that_leave_the_folder() {
        for name in
            ["../a.pyc", "a/../../b.pyc", "/etc/a.pyc", r"..\a.pyc", r"C:\a.pyc", r"\\host\a"]
        {
            assert_eq!(of_member(name), None, "{name}");
        }
    }

    #[test]
    fn makes_other_names_plain() {
        assert_eq!(of_member("a\\./b//c\x1b[2J\0.pyc"), Some("a/b/c_[2J_.pyc".into()));
        assert_eq!(of_member(".. /ab:c"), Some(".. _/ab_c".into()));
        assert_eq!(of_member(""), Some("_".into()));
    }
}
