//! Caps on what one invocation may spend on live models.

use std::sync::Mutex;

use runthrough_engine::spec::Endpoint;
use runthrough_results::Usage;

#[derive(Default)]
pub struct Spending {
    pub token_cap: Option<u64>,
    pub cost_cap: Option<f64>,
    spent: Mutex<(u64, f64)>,
}

impl Spending {
    /// No request starts once a cap is reached.
    pub fn check(&self, endpoint: &Endpoint) -> Result<(), String> {
        let (tokens, cost) = *self.spent.lock().expect("nothing panics while it is held");
        match (self.token_cap, self.cost_cap) {
            (Some(cap), _) if tokens >= cap => {
                Err(format!("the cap of {cap} tokens is reached (--token-cap); {tokens} were used"))
            }
            (_, Some(_)) if endpoint.prices.is_none() => {
                Err("it has no prices, so --cost-cap cannot be kept".to_owned())
            }
            (_, Some(cap)) if cost >= cap => {
                Err(format!("the cap of ${cap} is reached (--cost-cap); ${cost:.4} was spent"))
            }
            _ => Ok(()),
        }
    }

    pub fn add(&self, endpoint: &Endpoint, usage: &Usage) {
        let mut spent = self.spent.lock().expect("nothing panics while it is held");
        *spent = (spent.0.saturating_add(usage.tokens()), spent.1 + endpoint.cost(usage).unwrap_or(0.0));
    }
}
