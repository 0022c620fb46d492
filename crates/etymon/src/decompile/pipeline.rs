//! Works on many items at once, and hands the results over in order as they come.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::thread;

use etymon_core::interrupt::{Interrupt, checkpoint};
use etymon_core::limits::python_input::STACK_BYTES;

/// Results that wait for an earlier one, and what takes them in turn.
struct Queue<T, F> {
    waiting: VecDeque<Option<T>>,
    taken: usize,
    /// `None` once it has failed.
    take: Option<F>,
}

impl<T, F> Queue<T, F> {
    /// Says whether more results are wanted.
    fn add<E>(&mut self, index: usize, result: T) -> Result<bool, E>
    where
        F: FnMut(T) -> Result<(), E>,
    {
        let Some(mut take) = self.take.take() else { return Ok(false) };
        let place = index - self.taken;
        self.waiting.resize_with(self.waiting.len().max(place + 1), || None);
        self.waiting[place] = Some(result);
        while let Some(result) = self.waiting.pop_front_if(|result| result.is_some()).flatten() {
            self.taken += 1;
            take(result)?;
        }
        self.take = Some(take);
        Ok(true)
    }
}

/// Gives `work(item)` to `take` for each item, and stops at the first error of `take`.
///
/// Rayon decides only the number of threads: its own have small stacks, and no ordered stream.
pub fn in_order<I: Iterator + Send, T: Send, E: Send>(
    items: I,
    work: impl Fn(I::Item) -> T + Sync,
    take: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let items = Mutex::new(items.fuse().enumerate());
    let queue = Mutex::new(Queue { waiting: VecDeque::new(), taken: 0, take: Some(take) });
    // A lock is poisoned only by a panic, which joining passes on.
    let next = || items.lock().ok()?.next();
    let interrupt = Interrupt::current();
    let run = || {
        interrupt.watch();
        while let Some((index, item)) = next() {
            checkpoint();
            let result = work(item);
            if !queue.lock().map_or(Ok(false), |mut queue| queue.add(index, result))? {
                break;
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run);
        let workers: Vec<_> =
            (0..rayon::current_num_threads()).map_while(|n| start(n).ok()).collect();
        assert!(!workers.is_empty(), "the system allows no thread");
        workers
            .into_iter()
            .try_for_each(|worker| worker.join().unwrap_or_else(|bug| panic::resume_unwind(bug)))
    })
}

/// Turns a panic into a message, so that a bug costs one input and not the batch.
pub fn contained<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|panic: Box<dyn Any + Send>| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref().copied());
        format!("met a bug in etymon: {}", text.unwrap_or("no message"))
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    #[test]
    fn keeps_the_order_and_stops_at_an_error() {
        let slow_first = |n: u64| {
            std::thread::sleep(Duration::from_millis(if n == 0 { 20 } else { 0 }));
            n
        };
        let mut seen = Vec::new();
        let result = super::in_order(0.., slow_first, |n| {
            seen.push(n);
            if n == 99 { Err("enough") } else { Ok(()) }
        });
        assert_eq!((result, seen), (Err("enough"), (0..100).collect()));
    }
}
