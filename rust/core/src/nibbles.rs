//! A quick screen for bit rows whose weighted sum may pass a bound. It looks up four bits of 32
//! rows at once in tables of rounded sums, which takes AVX2's shuffle of bytes.

use crate::bits::BitMatrix;

/// Rows that are screened together.
pub const TOGETHER: usize = 32;

/// For each `TOGETHER` rows and each nibble, that nibble of each row in a byte of its own.
pub struct Nibbles {
    bytes: Vec<[u8; TOGETHER]>,
    width: usize,
}

/// Weights as a table for each nibble: `(sum - least) * factor`, to the nearest whole number.
pub struct Screen {
    tables: Vec<[[u8; 16]; 2]>,
    least: f64,
    factor: f64,
}

impl Nibbles {
    /// `None` if the sums could pass 16 bits, or this processor has no quick way.
    pub fn new(matrix: &BitMatrix) -> Option<Self> {
        let width = matrix.n_columns().div_ceil(4);
        if !(1..=128).contains(&width) || !shuffles::are_available() {
            return None;
        }
        let mut bytes = vec![[0; TOGETHER]; matrix.n_rows().div_ceil(TOGETHER) * width];
        for (index, row) in matrix.rows().enumerate() {
            for (at, nibbles) in bytes[index / TOGETHER * width..][..width].iter_mut().enumerate() {
                nibbles[index % TOGETHER] = (row[at / 16] >> (at % 16 * 4)) as u8 & 15;
            }
        }
        Some(Self { bytes, width })
    }

    /// For each `TOGETHER` rows from row `TOGETHER * first`, writes a bit for those whose sum may
    /// be at least `bound` if `is_above`, or else at most `bound`.
    pub fn screen(
        &self,
        screen: &Screen,
        first: usize,
        (bound, is_above): (f64, bool),
        masks: &mut [u32],
    ) {
        // Each table rounds by at most a half.
        let doubt = (self.width / 2 + 2) as f64;
        let limit = (bound - screen.least) * screen.factor + if is_above { -doubt } else { doubt };
        let bytes = &self.bytes[first * self.width..];
        shuffles::exceed(bytes, &screen.tables, limit as i16, masks);
        if !is_above {
            masks.iter_mut().for_each(|mask| *mask = !*mask);
        }
    }
}

impl Screen {
    pub fn new(weights: &[f64]) -> Self {
        let spread = |some: &[f64]| some.iter().map(|weight| weight.abs()).sum::<f64>();
        let factor = 255.0 / weights.chunks(4).map(spread).fold(1.0, f64::max);
        let lowest = |some: &[f64]| some.iter().map(|weight| weight.min(0.0)).sum::<f64>();
        let table = |some: &[f64]| {
            let mut sums = [0.5 - lowest(some) * factor; 16];
            for value in 1..1usize << some.len() {
                let weight = some[value.trailing_zeros() as usize];
                sums[value] = sums[value & (value - 1)] + weight * factor;
            }
            [sums.map(|sum| sum as u8); 2]
        };
        Self { tables: weights.chunks(4).map(table).collect(), least: lowest(weights), factor }
    }
}

#[cfg(target_arch = "x86_64")]
mod shuffles {
    use pulp::cast;
    use pulp::x86::V3;

    pub fn are_available() -> bool {
        V3::is_available()
    }

    /// Writes a bit for each row whose looked-up bytes sum to more than `limit`.
    pub fn exceed(nibbles: &[[u8; 32]], tables: &[[[u8; 16]; 2]], limit: i16, masks: &mut [u32]) {
        let simd = V3::try_new().expect("checked when the nibbles were made");
        let (avx, avx2) = (simd.avx, simd.avx2);
        crate::vector::vectorised(
            #[inline(always)]
            || {
                let limit = avx._mm256_set1_epi16(limit);
                for (mask, rows) in masks.iter_mut().zip(nibbles.chunks_exact(tables.len())) {
                    // A lane of 16 bits holds an even row in its low byte, and an odd row above.
                    let [mut both, mut odd] = [avx._mm256_setzero_si256(); 2];
                    for (&table, &nibbles) in tables.iter().zip(rows) {
                        let bytes = avx2._mm256_shuffle_epi8(cast(table), cast(nibbles));
                        both = avx2._mm256_add_epi16(both, bytes);
                        odd = avx2._mm256_add_epi16(odd, avx2._mm256_srli_epi16::<8>(bytes));
                    }
                    let even = avx2._mm256_sub_epi16(both, avx2._mm256_slli_epi16::<8>(odd));
                    let even = avx2._mm256_movemask_epi8(avx2._mm256_cmpgt_epi16(even, limit));
                    let odd = avx2._mm256_movemask_epi8(avx2._mm256_cmpgt_epi16(odd, limit));
                    *mask = even as u32 & 0x5555_5555 | odd as u32 & 0xaaaa_aaaa;
                }
            },
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod shuffles {
    pub fn are_available() -> bool {
        false
    }

    pub fn exceed(_: &[[u8; 32]], _: &[[[u8; 16]; 2]], _: i16, _: &mut [u32]) {
        unreachable!("no nibbles are made here")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits;

    #[test]
    fn the_screen_misses_no_row_and_passes_few_others() {
        let mut rng = fastrand::Rng::with_seed(6);
        for width in [1, 3, 50, 64, 130, 512] {
            let bytes: Vec<u8> = (0..320 * width).map(|_| rng.u8(0..2)).collect();
            let matrix = BitMatrix::from_bytes(&bytes, 320, width);
            let Some(nibbles) = Nibbles::new(&matrix) else { return };
            let weights: Vec<f64> = (0..width).map(|_| f64::from(rng.i32(-999..1000))).collect();
            let sum = |row| bits::members(matrix.row(row)).map(|at| weights[at]).sum::<f64>();
            let bounds = [sum(0), sum(1), 1e30, -1e30];
            for (bound, is_above) in bounds.into_iter().flat_map(|at| [(at, true), (at, false)]) {
                let mut masks = [0; 9];
                nibbles.screen(&Screen::new(&weights), 1, (bound, is_above), &mut masks);
                for row in 32..320 {
                    let lead = (sum(row) - bound) * if is_above { 1.0 } else { -1.0 };
                    let passes = masks[row / 32 - 1] >> (row % 32) & 1 == 1;
                    assert!(if passes { lead > -(4.0 * width as f64 + 60.0) } else { lead < 0.0 });
                }
            }
        }
    }
}
