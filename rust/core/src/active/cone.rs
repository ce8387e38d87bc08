//! The weights that agree with every answer, when an item's score is its product with them.

use std::cmp::Ordering;

use super::frame::Frame;
use super::{Knowledge, Pair, Points};
use crate::monitor::{Cancelled, Monitor};
use crate::separation::programs::Limits;
use crate::separation::{Decision, DenseRows, Engine, Solver};
use crate::vector::{add_scaled, dot, norm, scale, vectorised};

/// A difference counts as a combination of tied differences if this share or less is left over.
const TIED: f64 = 1e-9;
/// The relative error in an item's coordinates. An order that could only be reversed by a smaller
/// difference of scores counts as settled.
const ROUNDING: f64 = 1e-14;
/// The frame's unit ball lies inside the cone; this allows for a centre found only roughly.
const SURELY_INSIDE: f64 = 0.85;

pub struct Cone {
    points: Points,
    /// Consistent weights have a positive product with each.
    rows: Vec<Vec<f64>>,
    /// An orthonormal basis of the tied differences.
    ties: Vec<Vec<f64>>,
    frame: Frame,
    weights: Vec<f64>,
    /// The rows in the frame, made when first needed.
    framed: Option<DenseRows>,
}

impl Cone {
    /// With `last_is_positive`, the last weight is known to be positive: the ideal-point model.
    pub fn new(points: Points, last_is_positive: bool) -> Self {
        let dimension = points.dimension;
        let mut frame = Frame::new(dimension);
        let mut rows = Vec::new();
        if last_is_positive {
            frame.centre[dimension - 1] = 1.0;
            rows.push(frame.centre.clone());
            frame.recentre(&rows);
        }
        Self {
            points,
            rows,
            ties: Vec::new(),
            weights: frame.weights(dimension),
            frame,
            framed: None,
        }
    }

    pub fn points(&self) -> &Points {
        &self.points
    }

    pub fn frame(&self) -> &Frame {
        &self.frame
    }

    pub fn centre(&self) -> &[f64] {
        &self.weights
    }

    /// What is left of a pair's difference once ties are taken out, unless that is nothing.
    fn untied(&self, pair: Pair) -> Option<Vec<f64>> {
        let mut row = self.points.difference(pair);
        let whole = norm(&row);
        // Twice, because once leaves rounding error behind.
        for tie in self.ties.iter().chain(&self.ties) {
            let along = dot(tie, &row);
            add_scaled(&mut row, -along, tie);
        }
        (norm(&row) > TIED * whole).then_some(row)
    }

    pub fn is_tied(&self, pair: Pair) -> bool {
        if self.ties.is_empty() {
            self.points.row(pair.0) == self.points.row(pair.1)
        } else {
            self.untied(pair).is_none()
        }
    }

    /// Looks for a point of the cone, in the frame, whose product with `row` is positive.
    fn reach(&mut self, row: &[f64], monitor: &Monitor) -> Result<Decision, Cancelled> {
        let expressed = self.frame.express(row);
        let (length, at_centre) = (norm(&expressed), dot(&expressed, &self.frame.centre));
        if length > 0.0 && at_centre > -SURELY_INSIDE * length {
            let mut point = self.frame.centre.clone();
            add_scaled(&mut point, 0.9 / length, &expressed);
            return Ok(Decision::Separable(point));
        }
        let framed = self.framed.get_or_insert_with(|| {
            let mut framed = DenseRows::new(self.frame.dimension());
            self.rows.iter().for_each(|row| framed.push(&self.frame.express(row)));
            framed
        });
        framed.push(&expressed);
        let decision =
            Engine::new(expressed.len(), Solver::Auto, Limits::none(monitor)).decide(framed);
        framed.pop();
        decision
    }

    /// A point of the cone whose product with `row` is zero: between one from each side.
    fn reach_zero(
        &mut self,
        row: &[f64],
        monitor: &Monitor,
    ) -> Result<Option<Vec<f64>>, Cancelled> {
        let opposite: Vec<f64> = row.iter().map(|value| -value).collect();
        let (Decision::Separable(mut above), Decision::Separable(below)) =
            (self.reach(row, monitor)?, self.reach(&opposite, monitor)?)
        else {
            return Ok(None);
        };
        let expressed = self.frame.express(row);
        let factor = -dot(&expressed, &above) / dot(&expressed, &below);
        add_scaled(&mut above, factor, &below);
        Ok(Some(above))
    }

    /// Narrows the cone, unless that would leave nothing of it.
    fn cut(
        &mut self,
        mut row: Vec<f64>,
        is_tie: bool,
        monitor: &Monitor,
    ) -> Result<bool, Cancelled> {
        let length = norm(&row);
        scale(&mut row, length.recip());
        let inside = match is_tie {
            true => self.reach_zero(&row, monitor)?,
            false => match self.reach(&row, monitor)? {
                Decision::Separable(point) => Some(point),
                _ => None,
            },
        };
        let Some(mut inside) = inside else { return Ok(false) };
        let factor =
            norm(&self.frame.centre).max(1.0) / norm(&inside).max(f64::MIN_POSITIVE.sqrt());
        scale(&mut inside, factor);
        let mut frame = self.frame.clone();
        frame.centre = inside;
        if is_tie {
            frame.restrict(&row);
        }
        if is_tie { &mut self.ties } else { &mut self.rows }.push(row);
        if frame.recentre(&self.rows).is_none() {
            if is_tie { &mut self.ties } else { &mut self.rows }.pop();
            return Ok(false);
        }
        (self.weights, self.frame, self.framed) =
            (frame.weights(self.points.dimension), frame, None);
        Ok(true)
    }

    pub fn scores(&self) -> Vec<f64> {
        vectorised(
            #[inline(always)]
            || {
                let mut scores = Vec::with_capacity(self.points.n_rows());
                for item in 0..self.points.n_rows() {
                    scores.push(dot(self.points.row(item), &self.weights));
                }
                scores
            },
        )
    }
}

impl Knowledge for Cone {
    /// The centre gives one possible order, so only the other is in doubt. It is ruled out by a
    /// checked proof or not at all.
    fn infer(&mut self, pair: Pair, monitor: &Monitor) -> Result<Option<Ordering>, Cancelled> {
        let Some(mut row) = self.untied(pair) else { return Ok(Some(Ordering::Equal)) };
        let gap = dot(&row, &self.weights);
        if gap == 0.0 {
            return Ok(None);
        }
        let rounding = ROUNDING * (norm(self.points.row(pair.0)) + norm(self.points.row(pair.1)));
        scale(&mut row, -gap.signum());
        add_scaled(&mut row, -rounding / norm(&self.weights), &self.weights);
        let settled = matches!(self.reach(&row, monitor)?, Decision::Inseparable(_));
        Ok(settled.then(|| gap.total_cmp(&0.0)))
    }

    fn learn(
        &mut self,
        (a, b): Pair,
        answer: Ordering,
        monitor: &Monitor,
    ) -> Result<bool, Cancelled> {
        match self.untied(if answer == Ordering::Less { (b, a) } else { (a, b) }) {
            Some(row) => self.cut(row, answer == Ordering::Equal, monitor),
            None => Ok(answer == Ordering::Equal),
        }
    }

    fn guess(&self) -> Option<(Vec<f64>, Option<Vec<f64>>)> {
        Some((self.scores(), Some(self.weights.clone())))
    }
}
