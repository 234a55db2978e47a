//! Long work, done while other Python threads run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::Result;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(100);

/// Runs `work` without the GIL.
pub(super) fn detached<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    interruptible(py, |_| work())
}

/// Runs `work` without the GIL. Its flag is raised on Ctrl-C, after which its result is dropped.
pub(super) fn interruptible<T: Send>(
    py: Python,
    work: impl FnOnce(&AtomicBool) -> Result<T> + Send,
) -> PyResult<T> {
    // rayon's global pool would hang in a child that `multiprocessing` forks, as it has no threads.
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(runtime_error)?;
    let interrupted = &AtomicBool::new(false);
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            scope.spawn(move |_| drop(sender.send(work(interrupted))));
            loop {
                match receiver.recv_timeout(BETWEEN_SIGNAL_CHECKS) {
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| interrupted.store(true, Ordering::Relaxed))?,
                    received => return Ok(received.map_err(runtime_error)??),
                }
            }
        })
    })
}

fn runtime_error(error: impl ToString) -> PyErr {
    PyRuntimeError::new_err(error.to_string())
}
