//! The hot kernels, each beside the plain loop that it replaces.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use pairlearn_core::bits::{self, BitMatrix};
use pairlearn_core::features::{Basis, FeatureMap};
use pairlearn_core::landmarks::{self, Described, Placer, Plan, Separator, Separators, Settings};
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
    let separators = Separators::new(FeatureMap::linear(N_ELEMENTS), plain.clone());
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

/// Sets in which each element is present once in `rarity`.
fn sets_of(n_sets: usize, n_elements: usize, rarity: usize) -> BitMatrix {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut draw = || u8::from(rng.usize(..rarity) == 0);
    let bytes: Vec<u8> = (0..n_sets * n_elements).map(|_| draw()).collect();
    BitMatrix::from_bytes(&bytes, n_sets, n_elements)
}

fn sparse_heights(criterion: &mut Criterion) {
    let (sets, mut rng) = (sets_of(N_SETS, 3000, 300), fastrand::Rng::with_seed(3));
    let mut draw = || (0..3000).map(|_| rng.f64() - 0.5).collect::<Vec<_>>();
    let plain: Vec<_> = (0..32).map(|_| Separator::rounded(&draw(), 0.0).0).collect();
    let separators = Separators::new(FeatureMap::linear(3000), plain.clone());
    let height = |set| plain.iter().filter(|separator| separator.is_below(set)).count();
    compare(
        criterion,
        "heights of sparse sets",
        || separators.heights(&sets, 1, &Monitor::default()),
        || sets.rows().map(height).collect::<Vec<_>>(),
    );
}

/// Each engine of the sweep, beside good_lp on the same pairs of landmarks.
fn sweeps(criterion: &mut Criterion) {
    let plain = Settings {
        solver: Solver::Auto,
        tolerance: 0.0,
        exact: false,
        sparse: false,
        time_limit: None,
        n_jobs: 1,
    };
    let cases = [
        ("narrow rows: popcounts and the screen", sets_of(2000, 40, 2), plain),
        ("sparse rows: descent over entries", sets_of(200, 300, 100), plain),
        ("wide rows: descent over byte tables", sets_of(60, 600, 2), plain),
        ("least L1: the dual simplex", sets_of(300, 40, 2), Settings { sparse: true, ..plain }),
        ("a tolerance: the hinge", sets_of(200, 20, 2), Settings { tolerance: 0.1, ..plain }),
    ];
    for (name, sets, settings) in cases {
        let value = |set| bits::members(set).map(|at| (at as f64).sin()).sum::<f64>();
        let values: Vec<f64> = sets.rows().map(value).collect();
        let mut marks = values[..6].to_vec();
        marks.sort_by(f64::total_cmp);
        marks.dedup();
        let level = |value| {
            marks.partition_point(|mark| mark < value) + marks.partition_point(|mark| mark <= value)
        };
        let levels: Vec<usize> = values.iter().map(level).collect();
        let (map, counts) = (FeatureMap::linear(sets.n_columns()), vec![1; levels.len()]);
        let fit = |solver| {
            let (described, settings) =
                (Described::Sets(&sets, &map), Settings { solver, ..settings });
            landmarks::fit(described, &counts, &levels, marks.len(), settings, &Monitor::default())
        };
        compare(criterion, name, || fit(Solver::Auto), || fit(Solver::Lp));
    }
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
    targets = pack, encode, heights, sparse_heights, sweeps, separate, place
}
criterion_main!(kernels);
