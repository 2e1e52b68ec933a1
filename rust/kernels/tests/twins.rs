//! The kernels against direct summation, with threads and on each instruction set.

use std::collections::HashMap;
use std::sync::Arc;

use entrotex_kernels::pairs::{Fuzzy, FuzzySetting, Matches, Membership, Tolerance};
use entrotex_kernels::patterns::{Dispersion, Mapping};
use entrotex_kernels::{
    Error, Graining, Image, InstructionSet, Measure, Normalize, Pixels, Plan, Run, Template,
};

const HEIGHT: usize = 31;
const WIDTH: usize = 37;

/// Noise with `levels` values, or continuous noise.
fn noise(levels: Option<f64>) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(7);
    let value = |x: f64| levels.map_or(x, |levels| (x * levels).floor() / (levels - 1.0));
    (0..HEIGHT * WIDTH).map(|_| value(random.f64())).collect()
}

fn apply(measure: Arc<dyn Measure>, pixels: &[f64], scale: usize, run: &Run) -> Result<f64, Error> {
    let plan = Plan {
        measures: vec![measure],
        scales: vec![scale],
        graining: Graining::Plain,
        planar: false,
        renormalize: false,
        precision: None,
        seed: 0,
        lenient: false,
    };
    let image = Image::grey(Pixels::F64(pixels), HEIGHT, WIDTH);
    Ok(plan.apply(&[image], run)?[0].value)
}

fn window() -> Template {
    Template::new(&[2], 1).unwrap()
}

fn fuzzy() -> Arc<dyn Measure> {
    let membership = Membership::Exponential;
    let setting = FuzzySetting { membership, r: 0.05, n: 2.0, normalize: Normalize::Raw };
    Arc::new(Fuzzy::new(window(), false, vec![setting]).unwrap())
}

/// ln of the summed `weight` of all pairs of 2×2 templates over that of 3×3 ones.
fn ln_ratio(pixels: &[f64], weight: impl Fn(f64) -> f64) -> f64 {
    let fits = |place: &usize| place / WIDTH < HEIGHT - 2 && place % WIDTH < WIDTH - 2;
    let origins: Vec<usize> = (0..pixels.len()).filter(fits).collect();
    let total = |side: usize| -> f64 {
        let distance = |a: usize, b: usize| {
            let taps = (0..side * side).map(|tap| tap / side * WIDTH + tap % side);
            taps.map(|tap| (pixels[a + tap] - pixels[b + tap]).abs()).fold(0.0, f64::max)
        };
        let row = |(index, &a): (usize, &usize)| -> f64 {
            origins[..index].iter().map(|&b| weight(distance(a, b))).sum()
        };
        origins.iter().enumerate().map(row).sum()
    };
    (total(2) / total(3)).ln()
}

fn assert_everywhere(measure: Arc<dyn Measure>, pixels: &[f64], expected: f64, tolerance: f64) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    for instructions in [InstructionSet::Best, InstructionSet::Avx2, InstructionSet::Portable] {
        let on = |threads| apply(measure.clone(), pixels, 1, &Run::new(threads, instructions));
        let alone = on(1).unwrap();
        assert!((alone / expected - 1.0).abs() < tolerance, "{alone} is not {expected}");
        assert_eq!(pool.install(|| on(3)), Ok(alone));
    }
}

#[test]
fn pairwise_measures() {
    for (levels, tolerance) in [(Some(256.0), 1e-11), (Some(65536.0), 1e-11), (None, 1e-5)] {
        let pixels = noise(levels);
        assert_everywhere(
            fuzzy(),
            &pixels,
            ln_ratio(&pixels, |d| (-d * d / 0.05).exp()),
            tolerance,
        );
        let sample = Matches::sample(window(), Tolerance { r: 0.31, normalize: Normalize::Raw });
        let expected = ln_ratio(&pixels, |d| f64::from(d < 0.31));
        assert_everywhere(Arc::new(sample.unwrap()), &pixels, expected, 1e-12);
    }
}

#[test]
fn dispersion_in_a_table_and_by_labels() {
    for classes in [3, 40] {
        let pixels = noise(Some(classes as f64));
        let mut counts = HashMap::new();
        for place in (0..pixels.len() - WIDTH).filter(|place| place % WIDTH < WIDTH - 1) {
            let pattern = [0, 1, WIDTH, WIDTH + 1].map(|tap| pixels[place + tap].to_bits());
            *counts.entry(pattern).or_insert(0.0) += 1.0 / ((HEIGHT - 1) * (WIDTH - 1)) as f64;
        }
        let expected = counts.values().map(|share: &f64| -share * share.ln()).sum();
        let measure = Dispersion::new(window(), classes, Mapping::Linear).unwrap();
        assert_everywhere(Arc::new(measure), &pixels, expected, 1e-12);
    }
}

#[test]
fn failures_are_errors() {
    let (pixels, run) = (noise(None), Run::new(1, InstructionSet::Best));
    let message = apply(fuzzy(), &pixels, 12, &run).unwrap_err().to_string();
    assert!(message.ends_with("the largest scale that fits is 9"), "{message}");
    assert!(matches!(apply(fuzzy(), &pixels[1..], 1, &run), Err(Error::InImage { index: 0, .. })));
    run.cancel();
    assert_eq!(apply(fuzzy(), &pixels, 1, &run), Err(Error::Cancelled));
}
