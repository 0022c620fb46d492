//! Makes text from an input fit to be split into lines, and to be shown on a terminal.

use std::borrow::Cow;

/// Some spreadsheets end every line with a carriage return alone, which `str::lines` does not heed.
pub fn with_line_feeds(text: Cow<str>) -> String {
    if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") }
}

/// The number, from 1, of the line that holds this byte.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Whether a terminal or an editor would obey `c` rather than show it.
pub fn acts(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with control and direction-changing characters written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(acts) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if acts(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    Cow::Owned(shown)
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_what_a_terminal_would_obey() {
        assert_eq!(super::printable("a\x1b[2Jé\n\u{202e}"), "a\\u{1b}[2Jé\\n\\u{202e}");
    }
}
