//! Which rows of a cone the others do not imply.

use super::Pair;
use crate::monitor::{Cancelled, Monitor};
use crate::separation::programs::Limits;
use crate::separation::{Decision, DenseRows, Engine, Solver, Without};

/// Where a row of the cone comes from, and what is known of its standing.
pub struct Source {
    /// `None` for a row that the model itself gives.
    pub pair: Option<Pair>,
    /// Answers that were proved to imply it. That holds until one of them is withdrawn.
    pub implied_by: Option<Vec<Pair>>,
}

/// Marks each row that those still unmarked imply. Of two equal rows the earlier stays.
pub fn mark_implied(
    rows: &mut DenseRows,
    sources: &mut [Source],
    monitor: &Monitor,
) -> Result<(), Cancelled> {
    let mut dropped: Vec<bool> = sources.iter().map(|each| each.implied_by.is_some()).collect();
    dropped.push(false);
    for index in (0..sources.len()).rev() {
        if dropped[index] || sources[index].pair.is_none() {
            continue;
        }
        let opposite: Vec<f64> = rows.row(index).iter().map(|value| -value).collect();
        rows.push(&opposite);
        dropped[index] = true;
        let mut engine = Engine::new(opposite.len(), Solver::Auto, Limits::none(monitor));
        let decision = engine.decide(&mut Without { rows, dropped: &dropped });
        rows.pop();
        if let Decision::Inseparable(proof) = decision? {
            let pairs = proof.iter().filter_map(|&(id, _)| sources.get(id)?.pair).collect();
            sources[index].implied_by = Some(pairs);
        } else {
            dropped[index] = false;
        }
    }
    Ok(())
}
