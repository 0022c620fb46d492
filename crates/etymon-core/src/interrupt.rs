//! Stops a job that nobody waits for any more. The job unwinds, so it has no flag to pass along.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

thread_local!(static WATCHED: RefCell<Interrupt> = RefCell::default());

/// What the threads of one job watch.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// The one that this thread watches, to hand to the threads that it starts.
    pub fn current() -> Self {
        WATCHED.with_borrow(Self::clone)
    }

    /// Makes this thread heed it from now on.
    pub fn watch(&self) {
        WATCHED.set(self.clone());
    }

    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Unwinds, without a message, if the job was interrupted. Long loops call it once a round.
pub fn checkpoint() {
    if WATCHED.with_borrow(|interrupt| interrupt.0.load(Ordering::Relaxed)) {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
}
