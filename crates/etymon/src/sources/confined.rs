//! Ignore files for a confined process. The walker would open them wherever they lead.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use etymon_core::limits::source::TEXT_BYTES;
use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::read_text;

/// A later rule overrides an earlier one.
const FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

fn rules_of(folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for text in FILES.iter().flat_map(|name| read_text(&folder.join(name), TEXT_BYTES)).flatten() {
        text.lines().for_each(|line| _ = rules.add_line(None, line));
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Has `walk` heed only the rules that this process may read. It starts at `start`, which is `real`.
pub fn read_rules_inside(walk: &mut WalkBuilder, start: &Path, real: PathBuf) {
    let top = real.ancestors().find(|it| it.join(".git").exists()).unwrap_or(&real).to_owned();
    let (start, known) = (start.to_owned(), Mutex::new(HashMap::new()));
    walk.standard_filters(false).hidden(true).filter_entry(move |entry| {
        let path = real.join(entry.path().strip_prefix(&start).expect("it was found there"));
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        let mut known = known.lock().expect("a panic ends the walk");
        let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&top));
        let mut verdicts = folders.filter_map(|folder| {
            let rules = known.entry(folder.to_owned()).or_insert_with(|| rules_of(folder));
            Some(rules.matched(&path, is_folder))
                .filter(|it| !it.is_none())
                .map(|it| it.is_ignore())
        });
        verdicts.next() != Some(true)
    });
}
