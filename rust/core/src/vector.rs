//! Dense kernels. They sum in a fixed order and never fuse a multiply with an add, so every
//! instruction set gives the same bits.

/// Compiles `work` for each instruction set and runs the best that this CPU has.
/// Only code inlined into `work` benefits, hence `#[inline(always)]` on the kernels.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let (a_blocks, a_rest) = a.as_chunks::<8>();
    let (b_blocks, b_rest) = b[..a.len()].as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..8 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    // Without this barrier the optimiser shapes the loop after the final sum and halves its width.
    let lanes = if a_blocks.len() > 2 { std::hint::black_box(lanes) } else { lanes };
    let rest: f64 = a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum();
    ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6]))
        + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))
        + rest
}

#[inline(always)]
pub fn total(values: &[f64]) -> f64 {
    let (blocks, rest) = values.as_chunks::<4>();
    let mut lanes = [0.0; 4];
    for block in blocks {
        lanes = std::array::from_fn(|lane| lanes[lane] + block[lane]);
    }
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]) + rest.iter().sum::<f64>()
}

#[inline(always)]
pub fn norm(a: &[f64]) -> f64 {
    dot(a, a).sqrt()
}

/// `target += factor * source`
#[inline(always)]
pub fn add_scaled(target: &mut [f64], factor: f64, source: &[f64]) {
    for (target, source) in target.iter_mut().zip(source) {
        *target += factor * source;
    }
}

#[inline(always)]
pub fn scale(target: &mut [f64], factor: f64) {
    for value in target {
        *value *= factor;
    }
}
