//! What the fuzz targets share.

pub mod sealed;

const SIGNAL_STACK_BYTES: usize = 1 << 20;

/// Keeps all work on the fuzzer's own thread, and gives signal handlers a stack of their own.
/// Without one, a stack overflow ends the process before its input is saved.
pub fn start() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("nothing has used a pool yet");
    let room = vec![0u8; SIGNAL_STACK_BYTES].leak();
    let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.len() };
    // SAFETY: the stack is never freed, and has no other use.
    assert_eq!(unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) }, 0);
}

/// Runs each reader for its panics alone, and keeps the optimiser from dropping its work.
#[macro_export]
macro_rules! exercise {
    ($($work:expr),+ $(,)?) => {{ $(_ = std::hint::black_box($work);)+ }};
}
