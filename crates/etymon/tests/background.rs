//! What the Python module relies on, and cannot provoke through its own interface.

use std::time::Duration;

use etymon::background::start;
use rayon::prelude::*;

const PATIENCE: Duration = Duration::from_secs(60);

#[test]
fn a_panic_on_any_thread_is_an_error_and_the_next_job_runs() {
    let buggy = || (0..100).into_par_iter().for_each(|n| assert!(n != 99, "out of range"));
    let failure = start(2, buggy).unwrap().wait(PATIENCE).unwrap().unwrap_err();
    assert_eq!(failure, "met a bug in etymon: out of range");
    assert_eq!(start(2, rayon::current_num_threads).unwrap().wait(PATIENCE), Some(Ok(2)));
}
