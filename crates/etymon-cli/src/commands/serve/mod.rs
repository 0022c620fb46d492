//! `etymon serve`: the pages of `--format html`, live, for files that are dropped on them.

mod desk;
mod guard;
mod routes;
mod upload;

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use etymon::report::{Job, Settings};
use etymon::{About, feedback, index};

use crate::batch::Tally;
use crate::options::TargetOptions;
use crate::progress::{self, Bar, say};
use desk::Desk;

/// As much as the main thread has, where the commands run.
const STACK_BYTES: usize = 8 << 20;

#[derive(Args)]
#[command(after_help = "Examples:
  etymon serve
  etymon serve src
  etymon serve server-1.4 server-1.5 --job diff --port 8080")]
pub struct Arguments {
    /// Files or folders to start with a report of
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// identify, diff, decompile, scan or clones [default: by the names of the files]
    #[arg(long, requires = "paths")]
    job: Option<Job>,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Refuse an upload of more than this many MiB
    #[arg(long, value_name = "MIB", default_value_t = 512, value_parser = clap::value_parser!(u16).range(1..=4095))]
    max_upload: u16,
    /// Also use this index, for `identify` and `scan`; may be repeated
    #[arg(long = "index", value_name = "DIR")]
    indexes: Vec<PathBuf>,
    /// Where the buttons of `scan` record answers [default: etymon-feedback.jsonl, here or at the root of this repository]
    #[arg(long, value_name = "FILE")]
    feedback: Option<PathBuf>,
    /// An interpreter for the check of `decompile`; may be repeated
    #[arg(long = "python", value_name = "EXE")]
    pythons: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
}

pub fn run(arguments: Arguments) -> anyhow::Result<Tally> {
    let Arguments { paths, job, port, max_upload, indexes, feedback, pythons, target } = arguments;
    indexes.iter().try_for_each(|it| index::revision(it).map(drop))?;
    let port = port.unwrap_or(0);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).about(format!("port {port}"))?;
    listener.set_nonblocking(true)?;
    let feedback = feedback.unwrap_or_else(feedback::default_file);
    let settings = Settings { indexes, target: target.into(), feedback, pythons };
    let uploads = upload::private_folder()?;
    let desk = Arc::new(Desk::new(settings, uploads.path(), usize::from(max_upload) << 20));
    let token = guard::new_token()?;

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_stack_size(STACK_BYTES)
        .build()?;
    let serving = async {
        let mut address = format!("http://{}/{token}/", listener.local_addr()?);
        if !paths.is_empty() {
            let desk = desk.clone();
            let open = move || desk.open(job, &paths, &Bar::new());
            address += &format!("report?id={}", tokio::task::spawn_blocking(open).await??);
        }
        writeln!(io::stdout(), "{address}")?;
        say("Open this address in a browser, and keep its token to yourself. Ctrl-C stops.");
        let listener = tokio::net::TcpListener::from_std(listener)?;
        anyhow::Ok(axum::serve(listener, routes::router(desk, token)).await?)
    };
    let served = runtime.block_on(async {
        tokio::select! {
            biased;
            stopped = stop_signal() => stopped.map_err(anyhow::Error::from),
            served = serving => served,
        }
    });
    // A job at work is not waited for. Its upload goes with the folder.
    runtime.shutdown_background();
    progress::clear();
    served.map(|()| Tally::success())
}

#[cfg(unix)]
async fn stop_signal() -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        interrupted = tokio::signal::ctrl_c() => interrupted,
        _ = terminate.recv() => Ok(()),
    }
}

#[cfg(not(unix))]
use tokio::signal::ctrl_c as stop_signal;
