//! Splits a name into its words.

use std::borrow::Cow;

/// The words of `text` in lower case: `parseHTTPHeader_v2` gives `parse http header v 2`.
pub fn subtokens(text: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
        let word;
        (word, rest) = rest.split_at(first_word_length(rest)?);
        Some(if word.contains(char::is_uppercase) {
            word.to_lowercase().into()
        } else {
            word.into()
        })
    })
}

fn first_word_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices().peekable();
    let (_, mut previous) = characters.next()?;
    while let Some((offset, current)) = characters.next() {
        let before_lower = characters.peek().is_some_and(|(_, next)| next.is_lowercase());
        if !current.is_alphanumeric()
            || current.is_numeric() != previous.is_numeric()
            || current.is_uppercase() && (!previous.is_uppercase() || before_lower)
        {
            return Some(offset);
        }
        previous = current;
    }
    Some(text.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_split_at_case_digits_and_signs() {
        let words = |text| super::subtokens(text).collect::<Vec<_>>().join(" ");
        assert_eq!(words("parseHTTPHeader_v2"), "parse http header v 2");
        assert_eq!(words("__MAX_VALUE__"), "max value");
        assert_eq!(words("größeÄndern"), "größe ändern");
        assert_eq!(words("+="), "");
    }
}
