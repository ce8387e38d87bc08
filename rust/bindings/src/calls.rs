//! Running core work from Python: without the GIL, open to Ctrl-C, and with no escaping panic.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use pairlearn_core::monitor::{Cancelled, Monitor};
use pyo3::prelude::*;

pyo3::import_exception!(pairlearn.errors, PairlearnError);
pyo3::import_exception!(pairlearn.errors, InputError);

pub fn require(condition: bool, message: &'static str) -> PyResult<()> {
    if condition { Ok(()) } else { Err(InputError::new_err(message)) }
}

fn internal_error(panic: Box<dyn Any + Send>) -> PyErr {
    let text = panic
        .downcast_ref::<String>()
        .map(String::as_str)
        .or(panic.downcast_ref::<&str>().copied());
    PairlearnError::new_err(format!(
        "internal error, please report it: {}",
        text.unwrap_or("panic")
    ))
}

/// For work that needs the GIL.
pub fn guarded<T>(work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(internal_error)?
}

/// For work that is over before anyone would press Ctrl-C.
pub fn brief<T: Send>(py: Python, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    guarded(|| Ok(py.detach(work)))
}

/// Works on another thread while this one, the only one that sees signals, watches for them and
/// tells `progress` how many steps are done.
pub fn watched<T: Send>(
    py: Python,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&Monitor) -> Result<T, Cancelled> + Send,
) -> PyResult<T> {
    let monitor = &Monitor::default();
    let look = |py: Python| {
        py.check_signals()?;
        progress.map_or(Ok(()), |progress| progress.call1(py, (monitor.done(),)).map(drop))
    };
    py.detach(|| {
        std::thread::scope(|scope| {
            let (alive, finished) = mpsc::channel::<()>();
            let worker = scope.spawn(move || {
                let _alive = alive;
                work(monitor)
            });
            let mut watching = Ok(());
            while watching.is_ok()
                && finished.recv_timeout(Duration::from_millis(50))
                    == Err(RecvTimeoutError::Timeout)
            {
                watching = Python::attach(look);
            }
            if watching.is_err() {
                monitor.cancel();
            }
            let result = worker.join();
            watching?;
            Ok(result.map_err(internal_error)?.expect("only an error above cancels"))
        })
    })
}

/// `watched` if the work is long enough to pay for a thread, else `brief`.
pub fn sized<T: Send>(
    py: Python,
    is_long: bool,
    work: impl FnOnce(&Monitor) -> Result<T, Cancelled> + Send,
) -> PyResult<T> {
    if is_long {
        return watched(py, None, work);
    }
    brief(py, || work(&Monitor::default()).expect("nobody holds the monitor"))
}
