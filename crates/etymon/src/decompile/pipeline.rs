//! Works on many items at once, and hands the results over in order as they come.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, mpsc};
use std::thread;

use etymon_core::limits::python_input::STACK_BYTES;

/// Gives `work(item)` to `take` for each item, and stops at the first error of `take`.
///
/// Rayon decides only the number of threads: its own have small stacks, and no ordered stream.
pub fn in_order<I: Iterator + Send, T: Send, E>(
    items: I,
    work: impl Fn(I::Item) -> T + Sync,
    mut take: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let threads = rayon::current_num_threads();
    let items = Mutex::new(items.fuse().enumerate());
    let next = || items.lock().ok()?.next();
    let (sender, results) = mpsc::sync_channel(4 * threads);
    let (next, work) = (&next, &work);
    thread::scope(move |scope| {
        let worker = || thread::Builder::new().stack_size(STACK_BYTES);
        for sender in vec![sender; threads] {
            let run = move || {
                while next().is_some_and(|(index, item)| sender.send((index, work(item))).is_ok()) {
                }
            };
            worker().spawn_scoped(scope, run).expect("the system allows another thread");
        }
        let (mut waiting, mut taken) = (VecDeque::new(), 0);
        for (index, result) in results {
            if waiting.len() <= index - taken {
                waiting.resize_with(index - taken + 1, || None);
            }
            waiting[index - taken] = Some(result);
            while let Some(result) = waiting.pop_front_if(|result| result.is_some()).flatten() {
                taken += 1;
                take(result)?;
            }
        }
        Ok(())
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
