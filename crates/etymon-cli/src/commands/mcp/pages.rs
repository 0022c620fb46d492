//! Cuts results to the size of a page.

use etymon::limits::assistant::PAGE_BYTES;
use serde::Serialize;
use serde_json::{Value, json};

use crate::batch::write_json_line;

pub const USUAL_ITEMS: usize = 100;
/// What a page has beside its head and its items.
const FRAME_BYTES: usize = 128;
/// A longer line of a text counts as several. Even if all of it is escaped, it fits a page.
const LINE_BYTES: usize = PAGE_BYTES / 16;

/// As the commands print it.
pub fn text(document: &impl Serialize) -> String {
    let mut bytes = Vec::new();
    write_json_line(&mut bytes, document).expect("a document is plain data");
    String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned()
}

/// By way of text, since `to_value` would make 0.9 into 0.8999999761581421.
pub fn value(document: &impl Serialize) -> Value {
    serde_json::from_str(&text(document)).expect("it was just written")
}

pub fn lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    for mut line in text.split_inclusive('\n') {
        while !line.is_empty() {
            let part;
            (part, line) = line.split_at(line.floor_char_boundary(LINE_BYTES));
            lines.push(part);
        }
    }
    lines
}

/// A page with as many of `items` as fit, and how many those are. There is room for at least one.
pub fn fill(head: Option<Value>, name: &str, items: impl Iterator<Item = Value>) -> (Value, usize) {
    let mut page = fitted(head.unwrap_or(json!({})), PAGE_BYTES / 2);
    let (mut room, mut taken) = (PAGE_BYTES - FRAME_BYTES - text(&page).len(), Vec::new());
    for item in items {
        let item = if taken.is_empty() { fitted(item, room - 1) } else { item };
        let Some(left) = room.checked_sub(text(&item).len() + 1) else { break };
        room = left;
        taken.push(item);
    }
    let count = taken.len();
    page[name] = taken.into();
    (page, count)
}

/// `whole`, with its strings and lists made shorter until it takes at most `bytes`.
fn fitted(whole: Value, bytes: usize) -> Value {
    let mut shorter = (0..bytes.ilog2()).rev().map(|power| cut(&whole, 1 << power));
    if text(&whole).len() <= bytes {
        return whole;
    }
    shorter.find(|it| text(it).len() <= bytes).unwrap_or(json!({"cut": "it is too large"}))
}

/// With at most `most` items in any list. Each cut says how much is missing.
fn cut(value: &Value, most: usize) -> Value {
    /// So that paths and hashes stay whole, however short the lists get.
    const SHORT_TEXT: usize = 256;
    match value {
        Value::String(text) if text.len() > most.max(SHORT_TEXT) => {
            let (kept, rest) = text.split_at(text.floor_char_boundary(most.max(SHORT_TEXT)));
            format!("{kept}[{} more bytes cut]", rest.len()).into()
        }
        Value::Array(items) => {
            let mark =
                (items.len() > most).then(|| format!("[{} more cut]", items.len() - most).into());
            items.iter().take(most).map(|item| cut(item, most)).chain(mark).collect()
        }
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.clone(), cut(it, most))).collect()
        }
        other => other.clone(),
    }
}
