//! Exponentials and logarithms in plain arithmetic, so that loops over them vectorise and every
//! machine gives the same bits. They lose at most the last two digits.

pub trait Elementary: Copy {
    /// Arguments too far out for a normal number are clamped.
    fn quick_exp(self) -> Self;
    /// For positive, normal numbers.
    fn quick_ln(self) -> Self;
}

/// The series of `exp(x)`.
const fn inverse_factorials<const N: usize>() -> [f64; N] {
    let (mut terms, mut index) = ([1.0; N], 1);
    while index < N {
        terms[index] = terms[index - 1] / index as f64;
        index += 1;
    }
    terms
}

/// ln 2, split so that the first part times an exponent is exact.
const LN_2_PARTS: (f64, f64) = (0.693_359_375, -2.121_944_400_546_905_8e-4);

macro_rules! elementary {
    ($real:ident, $bits:ident, reach: $reach:expr, terms: ($exp_terms:expr, $ln_terms:expr)) => {
        impl Elementary for $real {
            #[inline(always)]
            fn quick_exp(self) -> Self {
                const FRACTION: u32 = $real::MANTISSA_DIGITS - 1;
                // Adding this rounds to a whole number, which lands in the lowest bits.
                const ROUNDER: $real = ((3 as $bits) << (FRACTION - 1)) as $real;
                const SERIES: [f64; $exp_terms] = inverse_factorials();
                let x = if self > -$reach { self } else { -$reach };
                let x = if x < $reach { x } else { $reach };
                let shifted = x * std::$real::consts::LOG2_E + ROUNDER;
                let whole = shifted - ROUNDER;
                let rest = x - whole * LN_2_PARTS.0 as $real - whole * LN_2_PARTS.1 as $real;
                // Terms go in twos, which halves the chain of steps that wait for each other.
                let two = |index: usize| SERIES[index] as $real + SERIES[index + 1] as $real * rest;
                let mut sum = two($exp_terms - 2);
                for index in (0..$exp_terms / 2 - 1).rev() {
                    sum = sum * (rest * rest) + two(2 * index);
                }
                $real::from_bits(sum.to_bits().wrapping_add(shifted.to_bits() << FRACTION))
            }

            #[inline(always)]
            fn quick_ln(self) -> Self {
                const FRACTION: u32 = $real::MANTISSA_DIGITS - 1;
                const WHOLE: $real = ((1 as $bits) << FRACTION) as $real;
                const ROOT_HALF: $bits = std::$real::consts::FRAC_1_SQRT_2.to_bits();
                // Split into a power of two and a factor within a square root of two of 1.
                let bits = self.to_bits().wrapping_add((1.0 as $real).to_bits() - ROOT_HALF);
                let biased = $real::from_bits(WHOLE.to_bits() | bits >> FRACTION);
                let exponent = biased - (WHOLE + ($real::MAX_EXP - 1) as $real);
                let factor = $real::from_bits((bits & ((1 << FRACTION) - 1)) + ROOT_HALF);
                let ratio = (factor - 1.0) / (factor + 1.0);
                let mut sum = 2.0 / (2 * $ln_terms - 1) as $real;
                for index in (0..$ln_terms - 1).rev() {
                    sum = sum * (ratio * ratio) + 2.0 / (2 * index + 1) as $real;
                }
                exponent * std::$real::consts::LN_2 + ratio * sum
            }
        }
    };
}

elementary!(f32, u32, reach: 60.0, terms: (6, 4));
elementary!(f64, u64, reach: 600.0, terms: (14, 9));

#[cfg(test)]
mod tests {
    use super::Elementary;

    #[test]
    fn they_agree_with_the_standard_library() {
        for step in -5900..5900 {
            let x = f64::from(step) / 100.3;
            let short = x as f32;
            assert!((short.quick_exp() / short.exp() - 1.0).abs() < 4e-6);
            assert!((short.exp().quick_ln() - short).abs() < 3e-7 * short.abs().max(1.0));
            assert!(((9.0 * x).quick_exp() / (9.0 * x).exp() - 1.0).abs() < 1e-14);
            assert!((x.exp().quick_ln() - x).abs() < 1e-14 * x.abs().max(1.0));
        }
    }
}
