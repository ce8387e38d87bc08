use super::rules::Rules;
use crate::bits::{BitMatrix, words_for};
use crate::monitor::{Cancelled, Monitor};

/// Dead ends may outnumber bundles by this much before a listing is given up.
const STEPS_PER_BUNDLE: usize = 60;

/// Every bundle that keeps the rules, or `None` if they are more than `most`, or too hard to find.
pub fn every_bundle(
    rules: &Rules,
    most: usize,
    monitor: &Monitor,
) -> Result<Option<BitMatrix>, Cancelled> {
    let n = rules.n_elements();
    // For each entry of a column, the least and the most that later elements can add to its row.
    let mut reach = vec![(0.0, 0.0); rules.bounds.len()];
    let mut later = vec![Vec::new(); n];
    for (column, later) in rules.columns.iter().zip(&mut later).rev() {
        for &(row, value) in column {
            later.push(reach[row]);
            reach[row] = (reach[row].0 + value.min(0.0), reach[row].1 + value.max(0.0));
        }
    }
    let can_hold = |row: usize, total: f64, (fall, rise): (f64, f64)| {
        total + fall <= rules.bounds[row].1 && total + rise >= rules.bounds[row].0
    };
    if !(0..reach.len()).all(|row| can_hold(row, 0.0, reach[row])) {
        return Ok(Some(BitMatrix::zeros(0, n)));
    }

    let (mut words, mut set) = (Vec::new(), vec![0_u64; words_for(n)]);
    // Totals are restored and not subtracted, since a huge cost would wipe out the small ones.
    let (mut totals, mut saved) = (vec![0.0; reach.len()], Vec::new());
    // For each element on the path, how many of "out" and "in" have been tried.
    let (mut tried, mut element) = (vec![0_u8; n + 1], 0);
    for step in 0..STEPS_PER_BUNDLE * (most + n) {
        if step % 4096 == 0 {
            monitor.check()?;
        }
        if element == n {
            words.extend_from_slice(&set);
            if words.len() > most * set.len() {
                return Ok(None);
            }
        } else if tried[element] < 2 {
            let (column, takes) = (&rules.columns[element], tried[element] == 1);
            tried[element] += 1;
            let share = f64::from(takes);
            let mut entries = column.iter().zip(&later[element]);
            if entries
                .all(|(&(row, value), &rest)| can_hold(row, totals[row] + share * value, rest))
            {
                if takes {
                    set[element / 64] ^= 1 << (element % 64);
                    for &(row, value) in column {
                        saved.push(totals[row]);
                        totals[row] += value;
                    }
                }
                element += 1;
                tried[element] = 0;
            }
            continue;
        }
        if element == 0 {
            return Ok(BitMatrix::from_words(words, n));
        }
        element -= 1;
        if tried[element] == 2 {
            set[element / 64] ^= 1 << (element % 64);
            for &(row, _) in rules.columns[element].iter().rev() {
                totals[row] = saved.pop().expect("saved when it was taken");
            }
        }
    }
    Ok(None)
}
