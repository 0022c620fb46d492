//! Keeps the password in a database's address out of what is shown.

use std::borrow::Cow;

const HIDDEN: &str = "***";

/// `text`, which is a path, an argument or an address, without whatever may be a password. An
/// address may be mistyped in any way, so where there is doubt more is hidden.
pub fn hide(text: &str) -> Cow<'_, str> {
    let text = match login_start(text) {
        Some(start) => format!("{}{}", &text[..start], address(&text[start..])).into(),
        None => Cow::Borrowed(text),
    };
    match hide_setting(&text) {
        Cow::Owned(shown) => shown.into(),
        Cow::Borrowed(_) => text,
    }
}

/// Any `text`, without all that follows `password=`.
pub fn hide_setting(text: &str) -> Cow<'_, str> {
    let lower = text.to_ascii_lowercase();
    let ends = lower.match_indices("password").map(|(start, word)| start + word.len());
    match ends.into_iter().find(|&end| text[end..].trim_start().starts_with('=')) {
        Some(end) => format!("{}={HIDDEN}", &text[..end]).into(),
        None => text.into(),
    }
}

/// Where the user's name starts, if `text` looks like a database's address or has a login.
fn login_start(text: &str) -> Option<usize> {
    let has_login =
        |text: &str| text.rsplit_once('@').is_some_and(|(login, _)| login.contains(':'));
    let slashes = text.find(":/").into_iter().chain(text.find("//")).min();
    let Some((scheme, rest)) = slashes.map(|at| text.split_at(at)).filter(|it| !it.0.contains('@'))
    else {
        // These are paths and symbols: `a/b:c@d`, `C:\a@b` and `a::b@plt`.
        let (user, rest) = text.split_once(':')?;
        return (has_login(text) && !user.contains('/') && !rest.starts_with([':', '\\']))
            .then_some(0);
    };
    let is_database = rest.starts_with(':') && scheme.to_ascii_lowercase().contains("postgres");
    let rest = rest.trim_start_matches([':', '/']);
    (is_database || has_login(rest)).then_some(text.len() - rest.len())
}

/// The query is left out whole, since one mistake in it can put a password anywhere.
fn address(text: &str) -> String {
    let (login, place) = text.split_at(text.rfind('@').unwrap_or(0));
    let user = login.split([':', '?']).next().unwrap_or(login);
    if login.contains('?') {
        return format!("{user}:{HIDDEN}");
    }
    let place = place.split(['?', '#']).next().unwrap_or(place);
    if user != login {
        return format!("{user}:{HIDDEN}{place}");
    }
    // Without its `@`, a login looks like a host and a port.
    let hosts = place.split('/').next().unwrap_or(place);
    let mut ports = hosts.split(',').filter_map(|host| host.rsplit(']').next()?.split_once(':'));
    match place.split_once(':').filter(|_| ports.any(|(_, port)| port.parse::<u16>().is_err())) {
        Some((host, _)) => format!("{login}{host}:{HIDDEN}"),
        None => format!("{login}{place}"),
    }
}
