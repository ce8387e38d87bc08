//! The hot kernels, each beside the plain loop that it replaces.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use pairlearn_core::bits::{self, BitMatrix};
use pairlearn_core::features::{Basis, FeatureMap};
use pairlearn_core::landmarks::{Placer, Plan, Separator, Separators};
use pairlearn_core::monitor::Monitor;
use pairlearn_core::separation::programs::Limits;
use pairlearn_core::separation::{DenseRows, Engine, Solver};

const N_SETS: usize = 10_000;
const N_ELEMENTS: usize = 50;

fn random_bytes() -> Vec<u8> {
    let mut rng = fastrand::Rng::with_seed(0);
    (0..N_SETS * N_ELEMENTS).map(|_| rng.u8(0..2)).collect()
}

fn random_sets() -> BitMatrix {
    BitMatrix::from_bytes(&random_bytes(), N_SETS, N_ELEMENTS)
}

fn random_vectors(count: usize) -> Vec<Vec<f64>> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..count).map(|_| (0..N_ELEMENTS).map(|_| rng.f64() - 0.5).collect()).collect()
}

fn compare<A, B>(
    criterion: &mut Criterion,
    name: &str,
    tuned: impl Fn() -> A,
    baseline: impl Fn() -> B,
) {
    let mut group = criterion.benchmark_group(name);
    group.bench_function("tuned", |bencher| bencher.iter(|| black_box(tuned())));
    group.bench_function("baseline", |bencher| bencher.iter(|| black_box(baseline())));
}

fn pack(criterion: &mut Criterion) {
    let bytes = random_bytes();
    let bit_by_bit = || {
        let word =
            |row: &[u8]| row.iter().rev().fold(0, |word, &byte| word << 1 | u64::from(byte != 0));
        bytes.chunks(N_ELEMENTS).map(word).collect::<Vec<_>>()
    };
    compare(criterion, "pack", || BitMatrix::from_bytes(&bytes, N_SETS, N_ELEMENTS), bit_by_bit);
}

fn encode(criterion: &mut Criterion) {
    let sets = random_sets();
    let terms: Vec<_> = (0..N_ELEMENTS).flat_map(|a| (0..a).map(move |b| vec![a, b])).collect();
    let map = FeatureMap::new(N_ELEMENTS, Basis::And, terms.clone()).unwrap();
    let term_by_term = || {
        let holds = |set, term: &[usize]| term.iter().all(|&element| bits::contains(set, element));
        sets.rows()
            .flat_map(|set| terms.iter().map(move |term| holds(set, term)))
            .collect::<Vec<_>>()
    };
    compare(criterion, "encode pairs", || map.encode(&sets, 0..N_SETS), term_by_term);
}

fn heights(criterion: &mut Criterion) {
    let sets = random_sets();
    let plain: Vec<_> =
        random_vectors(32).iter().map(|weights| Separator::rounded(weights, 0.0).0).collect();
    let separators = Separators::new(FeatureMap::linear(N_ELEMENTS), &plain);
    let member_by_member = || {
        let above = |set, s: &Separator| {
            bits::members(set).map(|bit| s.weights[bit]).sum::<f64>() > s.threshold
        };
        sets.rows()
            .map(|set| plain.iter().filter(|separator| above(set, separator)).count())
            .collect::<Vec<_>>()
    };
    compare(
        criterion,
        "heights",
        || separators.heights(&sets, 1, &Monitor::default()),
        member_by_member,
    );
}

fn separate(criterion: &mut Criterion) {
    let mut rows = DenseRows::new(N_ELEMENTS);
    random_vectors(4000)
        .iter()
        .filter(|row| row.iter().sum::<f64>() > 0.0)
        .for_each(|row| rows.push(row));
    let decide = |solver| {
        Engine::new(N_ELEMENTS, solver, Limits::none(&Monitor::default())).decide(&mut rows.clone())
    };
    compare(criterion, "separate", || decide(Solver::Auto), || decide(Solver::Lp));
}

fn place(criterion: &mut Criterion) {
    const N_LANDMARKS: usize = 60;
    let mut rng = fastrand::Rng::with_seed(2);
    let values: Vec<f64> = (0..N_SETS).map(|_| rng.f64()).collect();
    let plan = Plan {
        n_sets: N_SETS,
        n_landmarks: N_LANDMARKS,
        expect_flips: false,
        one_at_a_time: false,
    };
    let in_rounds = || {
        let mut placer = Placer::new(plan);
        placer.answer_all(|a, b| values[a].partial_cmp(&values[b]));
        placer.placement()
    };
    let question_by_question = || {
        let mut placer = Placer::new(plan);
        while let Some(asked) = placer.ask() {
            placer.tell(asked.ticket, values[asked.first].partial_cmp(&values[asked.second]));
        }
        placer.placement()
    };
    compare(criterion, "place", in_rounds, question_by_question);
}

criterion_group! {
    name = kernels;
    config = Criterion::default()
        .sample_size(10)
        .warm_up_time(std::time::Duration::from_millis(300))
        .measurement_time(std::time::Duration::from_secs(1));
    targets = pack, encode, heights, separate, place
}
criterion_main!(kernels);
