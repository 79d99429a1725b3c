//! Checks on time, tokens and cost.

use runthrough_results::Usage;

use super::prelude::*;

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["latency_budget"],
        doc: "No model call took longer. Scripted calls take no time, and replayed ones their recorded time.",
        params: &[required(&["max_ms"], Kind::Count)],
        example: "4000",
        needs: Needs::Time,
        build: |params| {
            let max = params.count("max_ms")?;
            test(move |view| {
                let slowest = view.searched().iter().map(|reply| reply.usage.latency_ms).max().unwrap_or(0);
                Finding::ratio(max, slowest as usize, format!("at most {max} ms"), format!("{slowest} ms"))
            })
        },
    },
    AssertionType {
        names: &["cost_budget"],
        doc: "The agent's model calls stay within every limit given. A limit on cost needs the provider's `prices`.",
        params: &[
            optional(&["max_cost_usd"], Kind::Number),
            optional(&["max_input_tokens"], Kind::Count),
            optional(&["max_output_tokens"], Kind::Count),
            optional(&["max_total_tokens"], Kind::Count),
        ],
        example: "{max_total_tokens: 20000}",
        needs: Needs::Tokens,
        build: cost_budget,
    },
];

type Measure = fn(&Usage) -> Option<f64>;

fn cost_budget(params: &Params<'_>) -> Option<Test> {
    const MEASURES: [(&str, &str, Measure); 4] = [
        ("max_cost_usd", "dollars", |usage| usage.cost_usd.or((usage.tokens() == 0).then_some(0.0))),
        ("max_input_tokens", "input tokens", |usage| Some(usage.input_tokens as f64)),
        ("max_output_tokens", "output tokens", |usage| Some(usage.output_tokens as f64)),
        ("max_total_tokens", "tokens", |usage| Some(usage.tokens() as f64)),
    ];
    let limits: Vec<_> =
        MEASURES.iter().filter_map(|(name, unit, of)| Some((params.number(name)?, *unit, *of))).collect();
    if limits.is_empty() {
        return params.nothing_to_check("`max_cost_usd` or a limit on tokens");
    }
    test(move |view| {
        let mut usage = Usage::default();
        view.replies().iter().for_each(|reply| usage.add(&reply.usage));
        let (mut holds, mut expected, mut actual) = (true, Vec::new(), Vec::new());
        for (limit, unit, measure) in &limits {
            let Some(used) = measure(&usage) else {
                return Tested::Broken("the cost is unknown, as the provider has no prices".to_owned());
            };
            holds &= used <= *limit;
            expected.push(format!("at most {limit} {unit}"));
            actual.push(format!("{} {unit}", (used * 1e6).round() / 1e6));
        }
        Finding::new(holds, expected.join(", "), actual.join(", ")).into()
    })
}
