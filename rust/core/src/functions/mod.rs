//! Set functions with known values, to stand in for an oracle.

mod matroids;
mod terms;
mod valuations;

pub use matroids::{GraphicRank, LargestOverlap, PlantedRank};
pub use terms::{DirectedCut, FirstSubset, Terms};
pub use valuations::{Additive, Coverage, FacilityLocation, Mixture, Shape, Shaped, Table, Xos};

use crate::bits::BitMatrix;
use crate::monitor::{Cancelled, Monitor};
use crate::threads;

pub trait SetFunction: Send + Sync {
    /// `scratch` is working memory that lasts from one set to the next.
    fn value(&self, set: &[u64], scratch: &mut Vec<u64>) -> f64;
}

pub fn evaluate(
    function: &dyn SetFunction,
    sets: &BitMatrix,
    n_jobs: usize,
    monitor: &Monitor,
) -> Result<Vec<f64>, Cancelled> {
    threads::map_blocks(sets.n_rows(), n_jobs, monitor, |rows| {
        let mut scratch = Vec::new();
        let live = rows.take_while(|_| monitor.check().is_ok());
        live.map(|row| function.value(sets.row(row), &mut scratch)).collect()
    })
    .and_then(|values| monitor.check().map(|()| values))
}
