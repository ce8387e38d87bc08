//! The Gaussian kernel's exponentials, where single precision is enough.

use crate::elementary::Elementary;
use crate::vector::vectorised;

/// Turns each negated squared distance into its exponential. Rounding may leave one above 0.
pub fn decay(exponents: &mut [f32], least: f32) {
    vectorised(
        #[inline(always)]
        || {
            for value in exponents {
                *value = value.clamp(least, 0.0).quick_exp();
            }
        },
    );
}
