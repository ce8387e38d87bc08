//! Threads made for one call. A global pool would hang in a forked child.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::monitor::{Cancelled, Monitor};

/// Runs `task(0..n_tasks)` on up to `n_jobs` threads and returns the results in task order.
pub fn map<T: Send>(
    n_tasks: usize,
    n_jobs: usize,
    task: impl Fn(usize) -> Result<T, Cancelled> + Sync,
) -> Result<Vec<T>, Cancelled> {
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < n_tasks)
            .map(|index| Ok((index, task(index)?)))
            .collect::<Result<Vec<_>, Cancelled>>()
    };
    let mut results = std::thread::scope(|scope| {
        let others: Vec<_> = (1..n_jobs.min(n_tasks)).map(|_| scope.spawn(work)).collect();
        let mut results = work()?;
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(results)
    })?;
    results.sort_unstable_by_key(|(index, _)| *index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

/// Applies `task` to consecutive blocks of rows and joins what it returns.
pub fn map_blocks<T: Send + Clone>(
    n_rows: usize,
    n_jobs: usize,
    monitor: &Monitor,
    task: impl Fn(Range<usize>) -> Vec<T> + Sync,
) -> Result<Vec<T>, Cancelled> {
    const BLOCK: usize = 1024;
    let blocks = map(n_rows.div_ceil(BLOCK), n_jobs, |block| {
        monitor.check()?;
        Ok(task(block * BLOCK..n_rows.min((block + 1) * BLOCK)))
    })?;
    Ok(blocks.concat())
}
