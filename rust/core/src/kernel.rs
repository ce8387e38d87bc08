//! The Gaussian kernel's exponentials, where single precision is enough.

use crate::elementary::Elementary;
use crate::vector::vectorised;

/// Smaller values change nothing, and their products would be subnormal, which is slow.
const LEAST_EXPONENT: f32 = -36.0;

/// Turns each negated squared distance into its exponential. Rounding may leave one above 0.
pub fn decay(exponents: &mut [f32]) {
    vectorised(
        #[inline(always)]
        || {
            for value in exponents {
                *value = value.clamp(LEAST_EXPONENT, 0.0).quick_exp();
            }
        },
    );
}
