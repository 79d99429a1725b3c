//! Runs a property on many seeds. `PROPERTY_CASES=100000` tries more than a usual test run has time for.

use fastrand::Rng;

pub fn each_seed(usual: u64, case: impl Fn(&mut Rng)) {
    #[expect(clippy::disallowed_methods, reason = "this is the test's own setting")]
    let cases = std::env::var("PROPERTY_CASES").map_or(usual, |cases| cases.parse().unwrap());
    for seed in 0..cases {
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "with seed {seed}");
    }
}

pub fn pick<'a>(rng: &mut Rng, options: &[&'a str]) -> &'a str {
    options[rng.usize(..options.len())]
}
