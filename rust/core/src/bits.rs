//! Sets as rows of bits, of any width.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable, hash_table::Entry};

/// Bit `c % 64` of word `c / 64` in a row is column `c`. Bits past the last column are zero.
#[derive(Clone, Debug, PartialEq)]
pub struct BitMatrix {
    words: Vec<u64>,
    n_columns: usize,
    stride: usize,
}

/// Words in a row. Never zero, so that rows without columns can still be counted.
pub fn words_for(n_columns: usize) -> usize {
    n_columns.div_ceil(64).max(1)
}

#[inline(always)]
pub fn contains(row: &[u64], column: usize) -> bool {
    row[column / 64] >> (column % 64) & 1 == 1
}

#[inline(always)]
pub fn insert(row: &mut [u64], column: usize) {
    row[column / 64] |= 1 << (column % 64);
}

#[inline(always)]
pub fn count(row: &[u64]) -> usize {
    row.iter().map(|word| word.count_ones() as usize).sum()
}

#[inline(always)]
pub fn overlap(a: &[u64], b: &[u64]) -> usize {
    a.iter().zip(b).map(|(a, b)| (a & b).count_ones() as usize).sum()
}

/// The columns that are set, in increasing order.
#[inline(always)]
pub fn members(row: &[u64]) -> impl Iterator<Item = usize> + '_ {
    row.iter().enumerate().flat_map(|(index, &word)| {
        let mut rest = word;
        std::iter::from_fn(move || {
            (rest != 0).then(|| {
                let bit = rest.trailing_zeros() as usize;
                rest &= rest - 1;
                index * 64 + bit
            })
        })
    })
}

impl BitMatrix {
    pub fn zeros(n_rows: usize, n_columns: usize) -> Self {
        let stride = words_for(n_columns);
        Self { words: vec![0; n_rows * stride], n_columns, stride }
    }

    /// `None` unless the words make whole rows with nothing past the last column.
    pub fn from_words(words: Vec<u64>, n_columns: usize) -> Option<Self> {
        let stride = words_for(n_columns);
        let padding = u64::MAX.checked_shl((n_columns - (stride - 1) * 64) as u32).unwrap_or(0);
        let valid = words.len().is_multiple_of(stride)
            && words.chunks_exact(stride).all(|row| row[stride - 1] & padding == 0);
        valid.then_some(Self { words, n_columns, stride })
    }

    /// Packs row-major bytes; any byte but zero sets its bit.
    #[inline(always)]
    pub fn from_bytes(bytes: &[u8], n_rows: usize, n_columns: usize) -> Self {
        const LOW_SEVEN: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let mut matrix = Self::zeros(n_rows, n_columns);
        for (index, source) in bytes.chunks_exact(n_columns.max(1)).enumerate() {
            let row = matrix.row_mut(index);
            let (eights, rest) = source.as_chunks::<8>();
            for (position, eight) in eights.iter().enumerate() {
                let eight = u64::from_le_bytes(*eight);
                let flags = ((((eight & LOW_SEVEN) + LOW_SEVEN) | eight) & !LOW_SEVEN) >> 7;
                row[position / 8] |= (flags.wrapping_mul(GATHER) >> 56) << (position % 8 * 8);
            }
            for (column, &byte) in (eights.len() * 8..).zip(rest) {
                row[column / 64] |= u64::from(byte != 0) << (column % 64);
            }
        }
        matrix
    }

    pub fn n_rows(&self) -> usize {
        self.words.len() / self.stride
    }

    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[u64] {
        &self.words[index * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, index: usize) -> &mut [u64] {
        &mut self.words[index * self.stride..][..self.stride]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u64]> {
        self.words.chunks_exact(self.stride)
    }

    /// Whether so few bits are set that a list of them is cheaper to work with.
    pub fn is_sparse(&self) -> bool {
        self.n_columns > 128 && 16 * count(&self.words) < self.n_rows() * self.n_columns
    }

    pub fn into_words(self) -> Vec<u64> {
        self.words
    }

    /// The words of consecutive rows.
    pub fn words(&self, rows: Range<usize>) -> &[u64] {
        &self.words[rows.start * self.stride..rows.end * self.stride]
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        Self { words: self.words(rows).to_vec(), ..*self }
    }

    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut words = Vec::new();
        for index in rows {
            words.extend_from_slice(self.row(index));
        }
        Self { words, ..*self }
    }

    /// Moves column `c` to `targets[c]` in a matrix `n_columns` wide.
    /// A set bit whose column has no target is an error that gives its row and column.
    pub fn move_columns(
        &self,
        targets: &[Option<usize>],
        n_columns: usize,
    ) -> Result<Self, (usize, usize)> {
        let mut moved = Self::zeros(self.n_rows(), n_columns);
        for (index, row) in self.rows().enumerate() {
            for column in members(row) {
                insert(moved.row_mut(index), targets[column].ok_or((index, column))?);
            }
        }
        Ok(moved)
    }

    /// The first row of each group of equal rows, and for every row the number of its group.
    pub fn distinct(&self) -> (Vec<usize>, Vec<usize>) {
        let hasher = DefaultHashBuilder::default();
        let mut groups = HashTable::<u32>::with_capacity(self.n_rows());
        let mut firsts = Vec::new();
        let mut group_of = Vec::with_capacity(self.n_rows());
        for (index, row) in self.rows().enumerate() {
            let first_of = |group: &u32| self.row(firsts[*group as usize]);
            let same = |group: &u32| first_of(group) == row;
            match groups.entry(hasher.hash_one(row), same, |group| hasher.hash_one(first_of(group)))
            {
                Entry::Occupied(group) => group_of.push(*group.get() as usize),
                Entry::Vacant(slot) => {
                    slot.insert(firsts.len() as u32);
                    group_of.push(firsts.len());
                    firsts.push(index);
                }
            }
        }
        (firsts, group_of)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packing_agrees_with_bytes_at_every_width() {
        let mut rng = fastrand::Rng::with_seed(0);
        for width in 1..140 {
            let bytes: Vec<u8> =
                (0..3 * width).map(|_| if rng.bool() { rng.u8(1..) } else { 0 }).collect();
            let matrix = BitMatrix::from_bytes(&bytes, 3, width);
            for (row, source) in matrix.rows().zip(bytes.chunks(width)) {
                let expected: Vec<usize> =
                    (0..width).filter(|&column| source[column] != 0).collect();
                assert_eq!(members(row).collect::<Vec<_>>(), expected);
            }
        }
    }

    #[test]
    fn bits_past_the_last_column_are_refused() {
        assert!(BitMatrix::from_words(vec![0b111], 3).is_some());
        assert!(BitMatrix::from_words(vec![0b1000], 3).is_none());
        assert!(BitMatrix::from_words(vec![u64::MAX], 64).is_some());
        assert!(BitMatrix::from_words(vec![0], 65).is_none());
    }

    #[test]
    fn equal_rows_share_a_group() {
        let matrix = BitMatrix::from_words(vec![5, 3, 5, 0, 3], 3).unwrap();
        assert_eq!(matrix.distinct(), (vec![0, 1, 3], vec![0, 1, 0, 2, 1]));
    }
}
