//! The weights that agree with every answer, when an item's score is its product with them.

use std::cmp::Ordering;

use super::frame::Frame;
use super::walls::{Source, mark_implied};
use super::{Knowledge, Pair, Points, Suspect, is_same_pair};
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
const SUSPECTS: usize = 4;

pub struct Cone {
    points: Points,
    /// Consistent weights have a positive product with each.
    rows: Vec<Vec<f64>>,
    sources: Vec<Source>,
    /// An orthonormal basis of the tied differences, and the pairs that gave it.
    ties: Vec<Vec<f64>>,
    tied_pairs: Vec<Pair>,
    /// Every answer that it was told, and those of them that would have left nothing of the cone.
    told: Vec<(Pair, Ordering)>,
    refused: Vec<(Pair, Ordering)>,
    last_is_positive: bool,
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
            sources: rows.iter().map(|_| Source { pair: None, implied_by: None }).collect(),
            rows,
            ties: Vec::new(),
            tied_pairs: Vec::new(),
            told: Vec::new(),
            refused: Vec::new(),
            last_is_positive,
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
        let framed = self.framed.get_or_insert_with(|| self.frame.express_all(&self.rows));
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

    fn admit(
        &mut self,
        (a, b): Pair,
        answer: Ordering,
        monitor: &Monitor,
    ) -> Result<bool, Cancelled> {
        let is_tie = answer == Ordering::Equal;
        let row = self.untied(if answer == Ordering::Less { (b, a) } else { (a, b) });
        if row.is_none() && is_tie {
            return Ok(true);
        }
        let fits = row.map_or(Ok(false), |row| self.cut(row, is_tie, monitor))?;
        match (fits, is_tie) {
            (true, true) => self.tied_pairs.push((a, b)),
            (true, false) => self.sources.push(Source { pair: Some((a, b)), implied_by: None }),
            (false, _) => self.refused.push(((a, b), answer)),
        }
        Ok(fits)
    }

    /// The rows by falling leverage: the share of the barrier's curvature along a row that is its
    /// own. It nears 1 for a row that alone holds the centre back.
    fn by_leverage(&self) -> Vec<(usize, f64)> {
        let leverage =
            |row: &Vec<f64>| (norm(&self.frame.express(row)) / dot(row, &self.weights)).powi(2);
        let mut rows: Vec<_> = self.rows.iter().map(leverage).enumerate().collect();
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
        rows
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
        pair: Pair,
        answer: Ordering,
        monitor: &Monitor,
    ) -> Result<bool, Cancelled> {
        self.told.push((pair, answer));
        self.admit(pair, answer, monitor)
    }

    /// The cone widens around its centre. A tie took an axis from the frame, so without one the
    /// other answers are learned afresh. So they are if a later tie may stand where a refused one
    /// belongs, as the walls would then depend on when this was called.
    fn forget(&mut self, pair: Pair, monitor: &Monitor) -> Result<(), Cancelled> {
        let is_it = |other: &Pair| is_same_pair(*other, pair);
        self.told.retain(|(other, _)| !is_it(other));
        self.refused.retain(|(other, _)| !is_it(other));
        while let Some(at) = self.sources.iter().position(|it| it.pair.as_ref().is_some_and(is_it))
        {
            self.sources.remove(at);
            self.rows.remove(at);
        }
        for source in &mut self.sources {
            source.implied_by.take_if(|proof| proof.iter().any(is_it));
        }
        let has_stand_in = !self.tied_pairs.is_empty() && !self.refused.is_empty();
        let is_stale = has_stand_in || self.tied_pairs.iter().any(is_it);
        let again = if is_stale || self.frame.recentre(&self.rows).is_none() {
            let (values, told) = (std::mem::take(&mut self.points.values), self.told.clone());
            let fresh = Self::new(Points { values, ..self.points }, self.last_is_positive);
            *self = Self { told: told.clone(), ..fresh };
            told
        } else {
            (self.weights, self.framed) = (self.frame.weights(self.points.dimension), None);
            std::mem::take(&mut self.refused)
        };
        again.into_iter().try_for_each(|(pair, answer)| self.admit(pair, answer, monitor).map(drop))
    }

    fn walls(&mut self, monitor: &Monitor) -> Result<Option<Vec<Pair>>, Cancelled> {
        let framed = self.framed.get_or_insert_with(|| self.frame.express_all(&self.rows));
        mark_implied(framed, &mut self.sources, monitor)?;
        let faces = self.by_leverage().into_iter().map(|(index, _)| &self.sources[index]);
        let faces = faces.filter(|it| it.implied_by.is_none()).filter_map(|it| it.pair);
        Ok(Some(self.tied_pairs.iter().copied().chain(faces).collect()))
    }

    /// A tie is a suspect from the start, as all that it rules out dwarfs what it leaves. For a
    /// face, the squared odds of its leverage pick wrong answers about as well as the volume that
    /// it cuts off does, at no cost.
    fn suspects(&mut self) -> Vec<Suspect> {
        let ties = self.tied_pairs.iter().map(|&pair| Suspect { pair, odds: f64::INFINITY });
        let faces =
            self.by_leverage().into_iter().take(SUSPECTS).filter_map(|(index, leverage)| {
                let odds = (leverage / (1.0 - leverage).max(1e-9)).powi(2);
                Some(Suspect { pair: self.sources[index].pair?, odds })
            });
        ties.chain(faces).collect()
    }

    fn guess(&self) -> Option<(Vec<f64>, Option<Vec<f64>>)> {
        Some((self.scores(), Some(self.weights.clone())))
    }
}
