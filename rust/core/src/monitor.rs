//! Progress and cancellation, shared between long work and whoever waits for it.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

/// The work stopped because [`Monitor::cancel`] was called.
#[derive(Debug, PartialEq, Eq)]
pub struct Cancelled;

#[derive(Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    done: AtomicUsize,
}

impl Monitor {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Relaxed) { Err(Cancelled) } else { Ok(()) }
    }

    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps, Relaxed);
    }

    pub fn done(&self) -> usize {
        self.done.load(Relaxed)
    }
}
