//! From a function's name to its words, and back in the style of the code around it.

use etymon_core::outline::SPECIAL_NAME;

use crate::{Function, Role, subtokens};

impl Function<'_> {
    /// Whether its author was free to choose the name, unlike a constructor's or an operator's.
    pub fn has_chosen_name(&self) -> bool {
        let has_result = |node: crate::Node| node.child("type").is_some();
        let definition = self.span.language().grammar().definition;
        self.name_node.role() == Role::Identifier
            && subtokens(self.name).next().is_some()
            && (!definition.states_result_types || self.span.nodes().next().is_some_and(has_result))
    }

    /// The sub-tokens of its name.
    pub fn name_words(&self) -> Vec<String> {
        let is_special = self.name.starts_with(SPECIAL_NAME) && self.name.ends_with(SPECIAL_NAME);
        let marker = is_special.then(|| SPECIAL_NAME.to_owned());
        marker.into_iter().chain(subtokens(self.name).map(String::from)).collect()
    }

    /// `words` as a name in the style of the present one, or else in its language's.
    pub fn spell(&self, words: &[String]) -> String {
        let plain: Vec<_> =
            words.iter().map(String::as_str).filter(|&it| it != SPECIAL_NAME).collect();
        if words.first().is_some_and(|word| word == SPECIAL_NAME) {
            return format!("{SPECIAL_NAME}{}{SPECIAL_NAME}", plain.join("_"));
        }
        let present = self.name.trim_matches('_');
        let is_camel_case = match (present.contains('_'), present.contains(char::is_uppercase)) {
            (false, true) => true,
            (true, false) => false,
            _ => self.span.language().grammar().definition.prefers_camel_case,
        };
        if !is_camel_case {
            return plain.join("_");
        }
        let capitalise = |(place, word): (usize, &&str)| {
            let mut word = word.to_string();
            if (place > 0 || present.starts_with(char::is_uppercase))
                && let Some(initial) = word.get_mut(..1)
            {
                initial.make_ascii_uppercase();
            }
            word
        };
        plain.iter().enumerate().map(capitalise).collect()
    }
}
