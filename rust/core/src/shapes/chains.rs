//! Several chains over valuations. Each has its own random numbers, so threads change nothing.

use fastrand::Rng;

use super::density::{Answers, Density};
use super::prior::{self, Family};
use crate::monitor::{Cancelled, Monitor};
use crate::sampling::{Chain, Schedule, fill_normal};
use crate::threads;

#[derive(Clone)]
pub struct Chains(pub Vec<(Family, Chain)>);

/// Valuations, chain by chain, as `Valuation::each_of` reads them.
#[derive(Default)]
pub struct Drawn {
    pub tables: Vec<f64>,
    pub terms: Vec<f64>,
    pub effects: Vec<f64>,
}

fn streams(seed: u64, count: usize) -> Vec<Rng> {
    let mut source = Rng::with_seed(seed);
    (0..count).map(|_| source.fork()).collect()
}

impl Chains {
    pub fn from_prior(
        families: &[Family],
        n_elements: usize,
        n_covariates: usize,
        seed: u64,
    ) -> Self {
        let start = |(&family, mut rng)| {
            let mut position = vec![0.0; prior::dimension(n_elements) + n_covariates];
            fill_normal(&mut position, &mut rng);
            prior::soften(&mut position);
            (family, Chain::at(position))
        };
        Self(families.iter().zip(streams(seed, families.len())).map(start).collect())
    }

    pub fn fits(&self, answers: &Answers) -> bool {
        let dimension = answers.dimension();
        self.0.iter().all(|(_, chain)| chain.position.len() == dimension)
    }

    pub fn advanced(
        &self,
        answers: &Answers,
        schedule: Schedule,
        seed: u64,
        n_jobs: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Drawn), Cancelled> {
        let seeds: Vec<_> = streams(seed, self.0.len()).iter().map(Rng::get_seed).collect();
        let runs = threads::map(self.0.len(), n_jobs, |index| {
            let ((family, mut chain), mut drawn) = (self.0[index].clone(), Drawn::default());
            let tools = (&mut Rng::with_seed(seeds[index]), monitor);
            let mut density = Density::new(answers, family);
            chain.advance(&mut density, schedule, tools, |density, position| {
                density.describe(position, &mut drawn);
            })?;
            Ok(((family, chain), drawn))
        })?;
        let (mut chains, mut all) = (Vec::new(), Drawn::default());
        for (chain, drawn) in runs {
            chains.push(chain);
            all.tables.extend(drawn.tables);
            all.terms.extend(drawn.terms);
            all.effects.extend(drawn.effects);
        }
        Ok((Self(chains), all))
    }
}
