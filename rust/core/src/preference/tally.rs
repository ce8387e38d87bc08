//! Counting repeated comparisons.

type Row = (usize, usize, f64, f64);
/// As `Row`, after the side (0 or 1) that its share belongs to.
type Turned = (usize, Row);

/// Room for an entry for each distinct pair. The caller owns it, since NumPy's large arrays get
/// large pages, and small ones take longer to map than to fill.
pub struct Tally<'a> {
    pub first: &'a mut [i64],
    pub second: &'a mut [i64],
    /// The weight of the first side's wins.
    pub wins: &'a mut [f64],
    pub losses: &'a mut [f64],
}

/// Sums `(first, second, share, weight)` rows by pair, and leaves out those that weigh nothing.
/// Unless `keep_sides`, a pair and its reverse are one, and a thing is never paired with itself.
/// Gives the number of entries. There must be room for one for each row, or for more than all pairs.
pub fn tally(
    rows: impl Iterator<Item = Row> + Clone,
    n_things: usize,
    keep_sides: bool,
    tally: Tally,
) -> usize {
    let is_crowded = !keep_sides && n_things.saturating_mul(n_things) <= 2 * rows.size_hint().0;
    let rows = rows.filter(|&(a, b, _, weight)| weight > 0.0 && (keep_sides || a != b));
    // The side is used as an index, since a branch on it would be mispredicted half the time.
    let rows = rows.map(|(a, b, share, weight)| {
        let first = if keep_sides { a } else { a.max(b) };
        (usize::from(first != a), (first, a + b - first, share, weight))
    });
    if is_crowded { by_table(rows, n_things, tally) } else { by_buckets(rows, n_things, tally) }
}

impl Tally<'_> {
    /// Writes an entry, and gives the place of the next: the same, if this one is empty.
    fn write(&mut self, at: usize, a: usize, b: usize, [wins, losses]: [f64; 2]) -> usize {
        (self.first[at], self.second[at]) = (a as i64, b as i64);
        (self.wins[at], self.losses[at]) = (wins, losses);
        at + usize::from(wins + losses > 0.0)
    }
}

fn by_side(side: usize, share: f64, weight: f64) -> [f64; 2] {
    let mut sums = [0.0; 2];
    (sums[side], sums[1 - side]) = (share * weight, (1.0 - share) * weight);
    sums
}

fn add(sums: [f64; 2], more: [f64; 2]) -> [f64; 2] {
    [sums[0] + more[0], sums[1] + more[1]]
}

/// One cell for every pair whose first thing is the later one.
fn by_table(rows: impl Iterator<Item = Turned>, n_things: usize, mut tally: Tally) -> usize {
    let start = |a: usize| a * a.saturating_sub(1) / 2;
    // Plain wins are counted in bytes, which stay in the cache. All else needs the wider table.
    let (mut counts, mut sums) = (vec![[0u8; 2]; start(n_things)], Vec::new());
    rows.for_each(|(side, (a, b, share, weight))| {
        let cell = start(a) + b;
        let count = &mut counts[cell][side ^ usize::from(share == 0.0)];
        if weight == 1.0 && share * (1.0 - share) == 0.0 && *count < u8::MAX {
            *count += 1;
        } else {
            sums.resize(start(n_things), [0.0; 2]);
            sums[cell] = add(sums[cell], by_side(side, share, weight));
        }
    });
    let mut count = 0;
    for a in 0..n_things {
        for (b, cell) in (start(a)..start(a + 1)).enumerate() {
            let others = sums.get(cell).copied().unwrap_or_default();
            count = tally.write(count, a, b, add(counts[cell].map(f64::from), others));
        }
    }
    count
}

/// Rows are bucketed by their first thing, so that one small table finds the repeats in each.
fn by_buckets(
    rows: impl Iterator<Item = Turned> + Clone,
    n_things: usize,
    mut tally: Tally,
) -> usize {
    let mut ends = vec![0; n_things + 1];
    rows.clone().for_each(|(_, (a, ..))| ends[a + 1] += 1);
    for thing in 1..=n_things {
        ends[thing] += ends[thing - 1];
    }
    let mut bucketed = vec![(0, [0.0; 2]); ends[n_things]];
    for (side, (a, b, share, weight)) in rows {
        bucketed[ends[a]] = (b, by_side(side, share, weight));
        ends[a] += 1;
    }
    let mut sums = vec![[0.0; 2]; n_things];
    let (mut start, mut count) = (0, 0);
    for (a, &end) in ends[..n_things].iter().enumerate() {
        for &(b, more) in &bucketed[start..end] {
            sums[b] = add(sums[b], more);
        }
        for &(b, _) in &bucketed[start..end] {
            count = tally.write(count, a, b, std::mem::take(&mut sums[b]));
        }
        start = end;
    }
    count
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(rows: &[Row], n_things: usize, keep_sides: bool) -> Vec<(i64, i64, f64, f64)> {
        let ([first, second], [wins, losses]) = (&mut [[0; 10]; 2], &mut [[0.0; 10]; 2]);
        let room = Tally { first, second, wins, losses };
        let count = tally(rows.iter().copied(), n_things, keep_sides, room);
        (0..count).map(|at| (first[at], second[at], wins[at], losses[at])).collect()
    }

    #[test]
    fn a_pair_and_its_reverse_are_counted_together() {
        let rows = [(0, 2, 1.0, 2.0), (2, 0, 0.25, 4.0), (1, 1, 1.0, 1.0), (1, 2, 1.0, 0.0)];
        assert_eq!(entries(&rows, 3, false), [(2, 0, 1.0, 5.0)]);
        assert_eq!(entries(&rows.repeat(3), 3, false), [(2, 0, 3.0, 15.0)]);
        assert_eq!(entries(&rows, 3, true), [(0, 2, 2.0, 0.0), (1, 1, 1.0, 0.0), (2, 0, 1.0, 3.0)]);
    }

    #[test]
    fn plain_wins_are_counted_past_a_byte() {
        let rows = [(0, 1, 1.0, 1.0), (1, 0, 0.0, 1.0), (0, 1, 0.0, 1.0), (1, 0, 0.5, 1.0)];
        assert_eq!(entries(&rows.repeat(200), 2, false), [(1, 0, 300.0, 500.0)]);
    }
}
