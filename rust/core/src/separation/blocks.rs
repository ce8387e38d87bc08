//! Vectors padded with zeros to whole blocks, so that no loop has a remainder to mispredict.

pub const LANES: usize = 8;
pub type Block = [f64; LANES];
pub const ZERO: Block = [0.0; LANES];

pub fn zeros(dimension: usize) -> Vec<Block> {
    vec![ZERO; dimension.div_ceil(LANES).max(1)]
}

/// `target += factor * source`
#[inline(always)]
pub fn add_scaled(target: &mut Block, factor: f64, source: &Block) {
    *target = std::array::from_fn(|lane| target[lane] + factor * source[lane]);
}

#[inline(always)]
pub fn add_product(target: &mut Block, a: &Block, b: &Block) {
    *target = std::array::from_fn(|lane| target[lane] + a[lane] * b[lane]);
}

#[inline(always)]
pub fn total(lanes: &Block) -> f64 {
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
        + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
}

/// Rows of one width, in no fixed order.
#[derive(Clone)]
pub struct PaddedRows {
    width: usize,
    blocks: Vec<Block>,
    partial_sums: Vec<Block>,
}

impl PaddedRows {
    pub fn new(dimension: usize) -> Self {
        Self { width: zeros(dimension).len(), blocks: Vec::new(), partial_sums: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.blocks.clear();
    }

    /// Appends a row of zeros, to be filled in.
    #[inline(always)]
    pub fn push(&mut self) -> &mut [f64] {
        let start = self.blocks.len();
        self.blocks.resize(start + self.width, ZERO);
        self.blocks[start..].as_flattened_mut()
    }

    #[inline(always)]
    pub fn row(&self, index: usize) -> &[Block] {
        &self.blocks[index * self.width..][..self.width]
    }

    #[inline(always)]
    pub fn swap_remove(&mut self, index: usize) {
        let last = self.blocks.len() - self.width;
        self.blocks.copy_within(last.., index * self.width);
        self.blocks.truncate(last);
    }

    /// The product of each row with `vector`.
    #[inline(always)]
    pub fn products(&mut self, vector: &[Block]) -> impl Iterator<Item = f64> {
        // Totalling in a pass of its own keeps the optimiser from narrowing this loop.
        self.partial_sums.resize(self.blocks.len() / self.width, ZERO);
        for (row, sums) in self.blocks.chunks_exact(self.width).zip(&mut self.partial_sums) {
            let mut lanes = ZERO;
            for (a, b) in row.iter().zip(vector) {
                add_product(&mut lanes, a, b);
            }
            *sums = lanes;
        }
        self.partial_sums.iter().map(total)
    }

    /// Writes the sum of the rows, each times its weight.
    #[inline(always)]
    pub fn combine(&self, weights: &[f64], sum: &mut [Block]) {
        let (pairs, odd) = sum.as_chunks_mut::<2>();
        for (index, pair) in pairs.iter_mut().enumerate() {
            *pair = self.combined_columns(weights, 2 * index);
        }
        if let [last] = odd {
            [*last] = self.combined_columns(weights, self.width - 1);
        }
    }

    #[inline(always)]
    fn combined_columns<const N: usize>(&self, weights: &[f64], start: usize) -> [Block; N] {
        let mut sums = [ZERO; N];
        for (row, &weight) in self.blocks.chunks_exact(self.width).zip(weights) {
            for (sum, block) in sums.iter_mut().zip(&row[start..start + N]) {
                add_scaled(sum, weight, block);
            }
        }
        sums
    }
}
