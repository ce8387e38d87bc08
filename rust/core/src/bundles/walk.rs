use fastrand::Rng;

use super::rules::{Bundle, Rules};
use crate::bits::BitMatrix;
use crate::monitor::{Cancelled, Monitor};

/// Random bundles, `n_tries` changes apart, from walks that set out from the starts in turn. Every
/// change is as likely as its reverse, so a walk tends to be uniform over what it can reach.
pub fn wander(
    rules: &Rules,
    starts: &BitMatrix,
    (count, n_tries): (usize, usize),
    seed: u64,
    monitor: &Monitor,
) -> Result<BitMatrix, Cancelled> {
    let (n, mut rng) = (rules.n_elements(), Rng::with_seed(seed));
    let mut walkers: Vec<_> =
        starts.rows().take(count).map(|set| Bundle::new(rules, set)).collect();
    let mut found = BitMatrix::zeros(count, n);
    for row in 0..count {
        monitor.check()?;
        let bundle = &mut walkers[row % starts.n_rows()];
        for _ in 0..n_tries {
            let element = rng.usize(..n);
            let (leaving, coming) = match (rng.u8(..3), bundle.holds[element]) {
                (0, true) => (Some(element), None),
                (0, false) => (None, Some(element)),
                (_, false) if !bundle.members.is_empty() => {
                    (Some(bundle.members[rng.usize(..bundle.members.len())]), Some(element))
                }
                _ => continue,
            };
            if bundle.allows(leaving, coming) {
                bundle.exchange(leaving, coming);
            }
        }
        bundle.write(found.row_mut(row));
    }
    Ok(found)
}
