//! What the pages can ask for. Every path starts with the token.

use std::sync::Arc;

use axum::body::{self, Body, HttpBody};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router, middleware};
use etymon::About;
use etymon::report::{Job, Report, Server};
use serde::Deserialize;
use serde_json::{Value, json};

use super::desk::{Desk, Stage};
use super::guard;

type Shared = State<Arc<Desk>>;

pub fn router(desk: Arc<Desk>, token: String) -> Router {
    let at = |path: &str| format!("/{token}/{path}");
    Router::new()
        .route(&at(""), get(first_page))
        .route(&at("report"), get(report))
        .route(&at("reports"), get(reports).post(upload))
        .route(&at("progress"), get(progress))
        .route(&at("feedback"), get(answers).post(answer))
        .with_state(desk)
        .layer(middleware::from_fn_with_state(Arc::<str>::from(token), guard::check))
}

/// Runs `work` where it may block. A failure is plain text, which the page shows.
async fn blocking<T: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> etymon::Result<T> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(work).await {
        Ok(Ok(done)) => done.into_response(),
        Ok(Err(error)) => (StatusCode::UNPROCESSABLE_ENTITY, error.to_string()).into_response(),
        Err(bug) => {
            (StatusCode::INTERNAL_SERVER_ERROR, format!("a bug in etymon: {bug}")).into_response()
        }
    }
}

fn page(report: &Report, server: Option<Server>) -> etymon::Result<Html<Vec<u8>>> {
    let mut page = Vec::new();
    report.write_html(&mut page, server).about("the page")?;
    Ok(Html(page))
}

async fn first_page(State(desk): Shared) -> Response {
    let server = Server { report: None, upload_limit: desk.upload_limit };
    blocking(move || page(&Report::default(), Some(server))).await
}

#[derive(Deserialize)]
struct Wanted {
    id: usize,
    /// As `--format html` writes it, to be saved.
    #[serde(default)]
    offline: bool,
}

async fn report(State(desk): Shared, Query(Wanted { id, offline }): Query<Wanted>) -> Response {
    let server = (!offline).then(|| Server { report: Some(id), upload_limit: desk.upload_limit });
    blocking(move || page(&desk.report(id)?.report, server)).await
}

async fn reports(State(desk): Shared) -> Json<Value> {
    Json(desk.reports().iter().map(|kept| json!(**kept)).collect())
}

#[derive(Deserialize)]
struct Choice {
    job: Option<Job>,
}

async fn upload(State(desk): Shared, Query(Choice { job }): Query<Choice>, body: Body) -> Response {
    let limit = desk.upload_limit;
    // A length that is stated is refused before anything is read.
    let may_fit = body.size_hint().lower() <= limit as u64;
    let Some(body) = (if may_fit { body::to_bytes(body, limit).await.ok() } else { None }) else {
        let refusal = format!("the upload is over {} MiB; --max-upload raises that", limit >> 20);
        return (StatusCode::PAYLOAD_TOO_LARGE, refusal).into_response();
    };
    blocking(move || Ok(Json(json!({"id": desk.receive(job, &body)?})))).await
}

async fn progress(State(desk): Shared) -> Json<Stage> {
    Json(desk.current_stage())
}

async fn answers(State(desk): Shared) -> Response {
    let brief = |(key, answer): (String, etymon::feedback::Answer)| {
        (key, json!({"label": answer.label, "note": answer.note}))
    };
    blocking(move || Ok(Json(Value::from_iter(desk.answers()?.into_iter().map(brief))))).await
}

#[derive(Deserialize)]
struct Given {
    report: usize,
    key: String,
    label: Option<bool>,
    note: Option<String>,
}

async fn answer(State(desk): Shared, Json(given): Json<Given>) -> Response {
    blocking(move || desk.answer(given.report, &given.key, given.label, given.note).map(Json)).await
}
