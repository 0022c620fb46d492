//! Runs jobs inside a program that has a life of its own: it may stop waiting, fork, or outlive a bug.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use etymon_core::interrupt::Interrupt;
use etymon_core::{About, Result};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::decompile::pipeline::contained;

/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

// Each caller has its own pool, so that interrupting one job leaves the others alone. Rayon's global
// pool would not do: a forked process inherits it without its threads, and cannot replace it.
thread_local!(static IDLE: Cell<Option<Pool>> = const { Cell::new(None) });

struct Pool {
    threads: ManuallyDrop<ThreadPool>,
    /// The number of threads that was asked for, and the process that has them.
    made_for: (usize, u32),
    interrupt: Interrupt,
}

/// A job under way. Dropping it stops the job at its next checkpoint.
pub struct Running<T> {
    result: Receiver<Result<T, String>>,
    pool: Option<Pool>,
}

/// Starts `job` on so many threads. 0 stands for one per core.
pub fn start<T: Send + 'static>(
    threads: usize,
    job: impl FnOnce() -> T + Send + 'static,
) -> Result<Running<T>> {
    let made_for = (threads, std::process::id());
    let idle = IDLE.take().filter(|pool| pool.made_for == made_for);
    let pool = idle.map_or_else(|| Pool::new(made_for), Ok)?;
    let (sender, result) = mpsc::channel();
    pool.threads.spawn(move || _ = sender.send(contained(job)));
    Ok(Running { result, pool: Some(pool) })
}

impl<T> Running<T> {
    /// None while the job goes on. An error tells of a panic.
    pub fn wait(&mut self, longest: Duration) -> Option<Result<T, String>> {
        let result = self.result.recv_timeout(longest).ok()?;
        IDLE.set(self.pool.take());
        Some(result)
    }
}

impl Pool {
    fn new(made_for: (usize, u32)) -> Result<Self> {
        let interrupt = Interrupt::default();
        let watched = interrupt.clone();
        let builder = ThreadPoolBuilder::new()
            .num_threads(made_for.0)
            .stack_size(STACK_BYTES)
            .thread_name(|_| "etymon".into())
            .start_handler(move |_| watched.watch());
        let threads = ManuallyDrop::new(builder.build().about("threads")?);
        Ok(Self { threads, made_for, interrupt })
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // After a fork, its locks may be held by threads that are not there.
        if self.made_for.1 == std::process::id() {
            self.interrupt.raise();
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.threads) }
        }
    }
}
