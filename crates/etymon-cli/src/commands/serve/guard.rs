//! Who may ask: only whoever saw the token, and never another site's page.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

const HEADERS: [(HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    // The rest of the policy is in each page, so that it holds for a saved one too.
    (header::CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// It goes in the path. A cookie would be sent to every other port of this machine as well.
pub fn new_token() -> Result<String, getrandom::Error> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

pub async fn check(State(token): State<Arc<str>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&request, &token) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, it)| (name, HeaderValue::from_static(it))));
    response
}

fn refusal(request: &Request, token: &str) -> Option<&'static str> {
    // Another site can point its own name at this machine. Any port will do, as through `ssh -L`.
    let host = request.headers().get(header::HOST).and_then(|it| it.to_str().ok());
    let host = host.and_then(|host| host.parse::<Authority>().ok());
    let Some(host) = host.filter(|it| matches!(it.host(), "127.0.0.1" | "localhost")) else {
        return Some("The host must be 127.0.0.1 or localhost.");
    };
    let own_origin = format!("http://{host}");
    if request.headers().get_all(header::ORIGIN).iter().any(|origin| origin != &own_origin) {
        return Some("Pages of other sites may not ask.");
    }
    let given = request.uri().path().split('/').nth(1).unwrap_or_default();
    (!is_same_secret(given, token)).then_some("Open the address that `etymon serve` printed.")
}

/// Takes as long wherever the two differ.
fn is_same_secret(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
}
