//! Summing repeated answers.

use std::collections::HashMap;

/// Two things, the first one's share of the wins, and a weight.
type Row = (usize, usize, f64, f64);

/// Room for an entry for each winner and loser. The caller owns it, since NumPy's large arrays get
/// large pages, and small ones take longer to map than to fill.
pub struct Sums<'a> {
    pub sides: &'a mut [[i64; 2]],
    pub weights: &'a mut [f64],
}

impl Sums<'_> {
    /// Writes before it knows whether the entry is empty, since a branch would be mispredicted.
    #[inline(always)]
    fn write(&mut self, count: usize, winner: usize, loser: usize, weight: f64) -> usize {
        (self.sides[count], self.weights[count]) = ([winner as i64, loser as i64], weight);
        count + usize::from(weight > 0.0)
    }
}

/// Sums the rows by winner and loser, and gives the number of entries that weigh anything.
/// There must be room for one more than two for each row, or than all ordered pairs.
pub fn sum_wins(rows: impl Iterator<Item = Row> + Clone, n_things: usize, sums: Sums) -> usize {
    if n_things.saturating_mul(n_things) <= 2 * rows.size_hint().0 {
        by_table(rows, n_things, sums)
    } else {
        by_buckets(rows.flat_map(wins_of), n_things, sums)
    }
}

fn wins_of((a, b, share, weight): Row) -> impl Iterator<Item = (usize, usize, f64)> + Clone {
    [(a, b, share * weight), (b, a, (1.0 - share) * weight)].into_iter().filter(|win| win.2 > 0.0)
}

fn by_table(rows: impl Iterator<Item = Row>, n: usize, mut sums: Sums) -> usize {
    // Plain wins are counted in bytes, which stay in the cache. All else needs the wider table.
    let (mut counts, mut others) = (vec![0u8; n * n], Vec::new());
    rows.for_each(|row @ (a, b, share, weight)| {
        let count = &mut counts[[a * n + b, b * n + a][usize::from(share == 0.0)]];
        if weight == 1.0 && share * (1.0 - share) == 0.0 && *count < u8::MAX {
            *count += 1;
        } else {
            others.resize(n * n, 0.0);
            wins_of(row).for_each(|(winner, loser, weight)| others[winner * n + loser] += weight);
        }
    });
    // By diagonals, since a later sum over entries would stall on a run with the same winner.
    let mut count = 0;
    for offset in 0..n {
        for (winner, loser) in (offset..n).chain(0..offset).enumerate() {
            let cell = winner * n + loser;
            let weight = f64::from(counts[cell]) + others.get(cell).copied().unwrap_or(0.0);
            count = sums.write(count, winner, loser, weight);
        }
    }
    count
}

/// Wins are bucketed by their winner, so that one small table finds the repeats in each.
fn by_buckets(
    wins: impl Iterator<Item = (usize, usize, f64)> + Clone,
    n_things: usize,
    mut sums: Sums,
) -> usize {
    let mut ends = vec![0; n_things + 1];
    wins.clone().for_each(|(winner, ..)| ends[winner + 1] += 1);
    for thing in 1..=n_things {
        ends[thing] += ends[thing - 1];
    }
    let mut bucketed = vec![(0, 0.0); ends[n_things]];
    wins.for_each(|(winner, loser, weight)| {
        bucketed[ends[winner]] = (loser, weight);
        ends[winner] += 1;
    });
    let mut totals = vec![0.0; n_things];
    let (mut start, mut count) = (0, 0);
    for (winner, &end) in ends[..n_things].iter().enumerate() {
        for &(loser, weight) in &bucketed[start..end] {
            totals[loser] += weight;
        }
        for &(loser, _) in &bucketed[start..end] {
            count = sums.write(count, winner, loser, std::mem::take(&mut totals[loser]));
        }
        start = end;
    }
    count
}

/// The `starts` cut the words into runs. For each, the number of the first that is the same.
pub fn first_equal_runs(starts: &[usize], words: &[i64]) -> Vec<usize> {
    let mut firsts = HashMap::new();
    let runs = starts.windows(2).map(|ends| &words[ends[0]..ends[1]]);
    runs.enumerate().map(|(number, run)| *firsts.entry(run).or_insert(number)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(rows: &[Row], n_things: usize) -> Vec<([i64; 2], f64)> {
        let (sides, weights) = (&mut [[0; 2]; 10], &mut [0.0; 10]);
        let count = sum_wins(rows.iter().copied(), n_things, Sums { sides, weights });
        (0..count).map(|at| (sides[at], weights[at])).collect()
    }

    #[test]
    fn wins_are_summed_whichever_side_they_came_from() {
        let rows = [(0, 2, 1.0, 2.0), (2, 0, 0.25, 4.0), (1, 2, 1.0, 0.0)];
        assert_eq!(entries(&rows, 3), [([0, 2], 5.0), ([2, 0], 1.0)]);
        assert_eq!(entries(&rows.repeat(3), 3), [([2, 0], 3.0), ([0, 2], 15.0)]);
    }

    #[test]
    fn plain_wins_are_counted_past_a_byte() {
        let rows = [(0, 1, 1.0, 1.0), (1, 0, 0.0, 1.0), (0, 1, 0.0, 1.0), (1, 0, 0.5, 1.0)];
        assert_eq!(entries(&rows.repeat(200), 2), [([0, 1], 500.0), ([1, 0], 300.0)]);
    }
}
