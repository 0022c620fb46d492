//! Reads what is asked for, as rows of a table like those that are searched.

use std::path::{Path, PathBuf};

use etymon_core::symbol::source_name;
use etymon_core::{About, Error, Result};
use etymon_index::{Draft, Member, Searched, Table};

use super::{Question, Searcher};
use crate::index::{Described, Space};
use crate::trees::{self, SourceTree};
use crate::{Address, binary};

/// Folders whose code is no part of a project's own, and so is not called by it.
const SIDELINES: [&str; 9] =
    ["test", "tests", "testsuite", "example", "examples", "fuzz", "bench", "doc", "docs"];
/// Functions that an error suggests.
const SUGGESTED: usize = 8;

pub struct Query<'a> {
    pub table: &'a Table<'a>,
    pub member: &'a Member,
    /// The rows to look for one by one. Without them, the whole is compared.
    pub asked: Option<Vec<usize>>,
    /// None for a member that was already in a table.
    pub described: Option<Described>,
    pub tree: Option<PathBuf>,
    pub warnings: Vec<String>,
}

/// `draft` holds the query, unless it is among what is searched.
pub fn read<'a>(
    question: &Question,
    Searcher { space, shelf, .. }: &Searcher,
    searched: &Searched<'a>,
    draft: &'a mut Draft,
) -> Result<Query<'a>> {
    let path = question.path;
    let (mut sha256, mut file, mut tree) = (String::new(), None, None);
    let described = if path.is_dir() || trees::is_source_file(path) {
        let described;
        (described, file, tree) = source(question, space)?;
        described
    } else {
        let bytes = binary::open(path)?;
        sha256 = binary::sha256(&bytes);
        let known = searched.0.iter().find(|(_, member)| member.sha256 == sha256);
        if let (Some(&(table, member)), Some(_)) = (known, question.function) {
            let asked = choose(table, member, question, None)?;
            return Ok(Query { table, member, asked, described: None, tree, warnings: Vec::new() });
        }
        let hint = |cause| format!("{cause}; source must be named as C or C++ is, such as query.c");
        let is_text = str::from_utf8(&bytes).is_ok_and(|text| text.contains('{'));
        let names = question.function.map(|_| shelf.given_names(&sha256)).transpose()?;
        let described = space.binary(&bytes, &names.unwrap_or_default());
        described.map_err(|cause| if is_text { hint(cause) } else { cause }).about(path)?
    };
    *draft = described.rows(&sha256, "");
    let (table, member) = (&*draft, &draft.members[0]);
    Ok(Query {
        table,
        member,
        asked: choose(table, member, question, file.as_deref())?,
        tree,
        warnings: described.warnings.clone(),
        described: Some(described),
    })
}

/// Also the file's path within its tree, and the top of that.
fn source(
    question: &Question,
    space: &Space,
) -> Result<(Described, Option<String>, Option<PathBuf>)> {
    let canonical = |path: &Path| path.canonicalize().about(path);
    let path = canonical(question.path)?;
    let unread = std::cell::RefCell::new(Vec::new());
    let warn = |error: Error| unread.borrow_mut().push(error.to_string());
    let (mut tree, file, top) = if path.is_dir() {
        (SourceTree::read(question.path, usize::MAX, &warn)?, None, None)
    } else {
        let top = question.tree.map(canonical).transpose()?.or_else(|| trees::project_of(&path));
        let mut tree = SourceTree::around(top.as_deref(), std::slice::from_ref(&path), &warn)?;
        // What a function calls is part of its vector, so the project's other files count too.
        for other in tree.files.iter_mut().skip(1).filter(|_| top.is_some()) {
            let is_sideline = other.path.split('/').any(|part| SIDELINES.contains(&part));
            other.is_unit = etymon_cfront::is_compiled(&other.path) && !is_sideline;
        }
        let (file, has_company) = (tree.files[0].path.clone(), tree.files.len() > 1);
        (tree, Some(file), top.filter(|_| has_company))
    };
    tree.defines = question.defines.to_vec();
    let translated = tree.translate().about(question.path)?;
    let mut described = space.source(&tree, translated).about(question.path)?;
    described.warnings.extend(unread.into_inner());
    Ok((described, file, top))
}

/// `file` is the source file that they must be in.
fn choose(
    table: &Table,
    member: &Member,
    question: &Question,
    file: Option<&str>,
) -> Result<Option<Vec<usize>>> {
    let label =
        |row, place| String::from_utf8_lossy(table.labels(row).nth(place).unwrap_or_default());
    let in_file = |&row: &usize| file.is_none_or(|file| label(row, 1) == file);
    let rows = member.rows.clone().filter(in_file);
    let Some(wanted) = question.function else {
        let all = file.map(|_| Vec::from_iter(rows));
        return match all {
            Some(all) if all.is_empty() => Err(Error::new(question.path, NO_FUNCTION)),
            all => Ok(all),
        };
    };
    let is_named = |&row: &usize| {
        let name = label(row, 0);
        let rest = source_name(&name).strip_suffix(wanted);
        name == wanted || rest.is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
    };
    let mut chosen: Vec<usize> = rows.clone().filter(is_named).collect();
    let start = |row: usize| table.rows[row].address;
    match (wanted.parse::<u64>(), wanted.parse::<Address>()) {
        _ if !chosen.is_empty() => {}
        (Ok(line), _) if file.is_some() => {
            let last = rows.clone().map(start).filter(|&start| start <= line).max();
            chosen.extend(rows.clone().filter(|&row| Some(start(row)) == last));
        }
        (_, Ok(Address(address))) if !member.is_source => {
            let holds =
                |&row: &usize| address.wrapping_sub(start(row)) < table.rows[row].size.into();
            chosen.extend(rows.clone().filter(holds));
        }
        _ => {}
    }
    if !chosen.is_empty() {
        return Ok(Some(chosen));
    }
    let shown = |row: usize| match label(row, 0) {
        name if name.is_empty() => Address(start(row)).to_string(),
        name => name.into_owned(),
    };
    let some = Vec::from_iter(rows.take(SUGGESTED).map(shown)).join(", ");
    let cause = format!("has no function `{wanted}`; its first are {some}");
    Err(Error::new(question.path, if some.is_empty() { NO_FUNCTION } else { &cause }))
}

const NO_FUNCTION: &str = "has no function with a body; if one is under an `#if`, give `-D NAME`";
