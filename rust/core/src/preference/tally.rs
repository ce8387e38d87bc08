//! Counting repeated comparisons.

type Row = (usize, usize, f64, f64);

/// One entry for each distinct pair.
#[derive(Debug, PartialEq)]
pub struct Tally {
    pub first: Vec<usize>,
    pub second: Vec<usize>,
    /// The weight of the first side's wins.
    pub wins: Vec<f64>,
    pub losses: Vec<f64>,
}

/// Sums `(first, second, share, weight)` rows by pair, and leaves out those that weigh nothing.
/// Unless `keep_sides`, a pair and its reverse are one, and a thing is never paired with itself.
pub fn tally(rows: impl Iterator<Item = Row> + Clone, n_things: usize, keep_sides: bool) -> Tally {
    let is_crowded = !keep_sides && n_things.saturating_mul(n_things) <= 2 * rows.size_hint().0;
    let rows = rows.filter(|&(a, b, _, weight)| weight > 0.0 && (keep_sides || a != b));
    let rows = rows.map(|(a, b, share, weight)| {
        let swap = !keep_sides && a < b;
        // Arithmetic, since a branch on the order would be mispredicted half the time.
        let flip = f64::from(swap);
        let (first, share) =
            (if keep_sides { a } else { a.max(b) }, flip + (1.0 - 2.0 * flip) * share);
        (first, a + b - first, share * weight, weight)
    });
    if is_crowded { by_table(rows, n_things) } else { by_buckets(rows, n_things) }
}

impl Tally {
    fn with_capacity(count: usize) -> Self {
        let (things, sums) = (|| Vec::with_capacity(count), || Vec::with_capacity(count));
        Self { first: things(), second: things(), wins: sums(), losses: sums() }
    }

    fn push(&mut self, a: usize, b: usize, [wins, total]: [f64; 2]) {
        self.first.push(a);
        self.second.push(b);
        self.wins.push(wins);
        self.losses.push(total - wins);
    }
}

/// One cell for every pair whose first thing is the later one.
fn by_table(rows: impl Iterator<Item = Row>, n_things: usize) -> Tally {
    let start = |a: usize| a * a.saturating_sub(1) / 2;
    // Written out: lazily zeroed pages would fault once when read and again when written.
    let mut table: Vec<[f64; 2]> =
        (0..start(n_things)).map(|_| std::hint::black_box([0.0; 2])).collect();
    rows.for_each(|(a, b, wins, weight)| {
        let cell = &mut table[start(a) + b];
        *cell = [cell[0] + wins, cell[1] + weight];
    });
    let mut tally = Tally::with_capacity(table.len());
    for a in 0..n_things {
        let cells = table[start(a)..][..a].iter().enumerate();
        cells.filter(|(_, cell)| cell[1] > 0.0).for_each(|(b, &cell)| tally.push(a, b, cell));
    }
    tally
}

/// Rows are bucketed by their first thing, so that one small table finds the repeats in each.
fn by_buckets(rows: impl Iterator<Item = Row> + Clone, n_things: usize) -> Tally {
    let mut ends = vec![0; n_things + 1];
    rows.clone().for_each(|(a, ..)| ends[a + 1] += 1);
    for thing in 1..=n_things {
        ends[thing] += ends[thing - 1];
    }
    let mut bucketed = vec![(0, 0.0, 0.0); ends[n_things]];
    for (a, b, wins, weight) in rows {
        bucketed[ends[a]] = (b, wins, weight);
        ends[a] += 1;
    }
    let mut tally = Tally::with_capacity(bucketed.len());
    let mut sums = vec![[0.0; 2]; n_things];
    let mut start = 0;
    for (a, &end) in ends[..n_things].iter().enumerate() {
        for &(b, wins, weight) in &bucketed[start..end] {
            sums[b] = [sums[b][0] + wins, sums[b][1] + weight];
        }
        for &(b, ..) in &bucketed[start..end] {
            if sums[b][1] > 0.0 {
                tally.push(a, b, std::mem::take(&mut sums[b]));
            }
        }
        start = end;
    }
    tally
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_and_its_reverse_are_counted_together() {
        let rows = [(0, 2, 1.0, 2.0), (2, 0, 0.25, 4.0), (1, 1, 1.0, 1.0), (1, 2, 1.0, 0.0)];
        let expected =
            Tally { first: vec![2], second: vec![0], wins: vec![1.0], losses: vec![5.0] };
        assert_eq!(tally(rows.into_iter(), 3, false), expected);
        let thrice = tally(rows.repeat(3).into_iter(), 3, false);
        assert_eq!((thrice.wins, thrice.losses), (vec![3.0], vec![15.0]));
        assert_eq!(tally(rows.into_iter(), 3, true).first, [0, 1, 2]);
    }
}
