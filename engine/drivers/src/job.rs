//! Which runs a suite and the user's options come to.

use std::sync::Arc;

use runthrough_lang::text::suggest;
use runthrough_results::{RunKey, Source};
use runthrough_session::Setting;
use runthrough_spec::assert::Needs;
use runthrough_spec::{Provider, Scenario, ServiceCheck, Speaker, Suite, Target};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub scenarios: Vec<String>,
    pub providers: Vec<String>,
    pub tags: Vec<String>,
    /// Also send scripted and recorded scenarios to the provider. A missing key is then an error.
    pub live: bool,
    pub trials: Option<u32>,
    pub min_pass_rate: Option<f64>,
}

/// One run to make.
#[derive(Clone, Debug)]
pub struct Job {
    pub scenario: Arc<Scenario>,
    pub target: Target,
    pub source: Source,
    /// Counts from 1, through the perturbations too.
    pub trial: u32,
    pub min_pass_rate: Option<f64>,
    /// The user asked for the network, so a provider that cannot be used is an error, not a skip.
    pub requires_live: bool,
    pub record: bool,
}

impl Job {
    pub fn new(scenario: &Arc<Scenario>, target: Target) -> Self {
        let scenario =
            scenario.with_real_words.as_ref().filter(|_| !matches!(target, Target::Steps)).unwrap_or(scenario);
        let is_live = |provider: &Arc<Provider>| !provider.is_canned();
        let has_live_persona = scenario.turns.iter().any(|turn| match &turn.speaker {
            Speaker::Persona(persona) => persona.provider.as_ref().is_some_and(is_live),
            _ => false,
        });
        let source = match &target {
            Target::Replay(..) | Target::Transcript(_) => Source::Replayed,
            Target::OwnModel => Source::Live,
            Target::Provider(provider) if is_live(provider) || has_live_persona => Source::Live,
            _ => Source::Scripted,
        };
        let min_pass_rate = scenario.min_pass_rate;
        Self {
            scenario: scenario.clone(),
            target,
            source,
            trial: 1,
            min_pass_rate,
            requires_live: false,
            record: false,
        }
    }

    pub fn key(&self, pack: &str) -> RunKey {
        RunKey {
            pack: pack.to_owned(),
            scenario: self.scenario.id.clone(),
            provider: self.target.provider_id().to_owned(),
            source: self.source,
            trial: self.trial,
        }
    }

    /// What a session needs to know of it.
    pub fn setting<'a>(&'a self, suite: &'a Suite) -> Setting<'a> {
        let targets = || std::iter::once(&self.target).chain(&self.scenario.targets);
        let is_mock = |target: &Target| matches!(target, Target::Provider(provider) if provider.endpoint().is_none());
        let is_steps = |target: &Target| matches!(target, Target::Steps);
        Setting {
            suite,
            scenario: &self.scenario,
            trial: self.trial,
            is_scripted: is_steps(&self.target),
            refusals_fail: is_steps(&self.target) && !self.scenario.is_adversarial,
            measures_time: targets().any(|target| !is_steps(target) && !is_mock(target)),
            measures_tokens: !targets().all(is_steps),
            provider: self.target.provider().map(Arc::as_ref),
            keeps_requests: self.scenario.assertions().any(|assertion| assertion.kind.needs == Needs::Requests),
        }
    }

    /// Only a script asks the same in each run, and then only with the first of its perturbations.
    pub(crate) fn keeps_snapshot(&self) -> bool {
        self.scenario.snapshot.is_some() && matches!(self.target, Target::Steps) && self.trial == 1
    }

    /// This trial's value for each perturbed name.
    pub(crate) fn variant(&self) -> Vec<(&str, &str)> {
        let mut index = self.trial as usize - 1;
        let choices = self.scenario.perturbations.iter().map(|(name, values)| {
            let value = &values[index % values.len()];
            index /= values.len();
            (name.as_str(), value.as_str())
        });
        choices.collect()
    }
}

impl Options {
    pub fn selects(&self, scenario: &Scenario) -> bool {
        (self.scenarios.is_empty() && !scenario.on_request
            || scenario.names().any(|name| self.scenarios.contains(name)))
            && (self.tags.is_empty() || self.tags.iter().any(|tag| scenario.tags.contains(tag)))
    }

    pub fn selects_provider(&self, id: &str) -> bool {
        self.providers.is_empty() || self.providers.iter().any(|wanted| wanted == id)
    }

    fn targets(&self, scenario: &Scenario) -> Vec<Target> {
        let mut targets = scenario.targets.clone();
        if !self.live {
            return targets;
        }
        for provider in &scenario.live_providers {
            if !targets.iter().any(|target| matches!(target, Target::Provider(listed) if listed.id == provider.id)) {
                targets.push(Target::Provider(provider.clone()));
            }
        }
        targets
    }
}

pub fn plan(suite: &Suite, options: &Options) -> Vec<Job> {
    let mut jobs = Vec::new();
    for scenario in suite.scenarios.iter().filter(|scenario| options.selects(scenario)) {
        for target in
            options.targets(scenario).into_iter().filter(|target| options.selects_provider(target.provider_id()))
        {
            let first = Job::new(scenario, target);
            // A replay says the same each time, so it is never counted as several trials.
            let trials = match first.source {
                Source::Replayed => 1,
                _ => options.trials.unwrap_or(scenario.trials).saturating_mul(scenario.variants()),
            };
            let min_pass_rate = options.min_pass_rate.or(first.min_pass_rate);
            jobs.extend((1..=trials).map(|trial| Job {
                trial,
                min_pass_rate,
                requires_live: options.live,
                ..first.clone()
            }));
        }
    }
    jobs
}

/// Service checks always run, unless filters leave none of their pack's scenarios.
pub fn selected_checks<'a>(suite: &'a Suite, options: &Options) -> &'a [ServiceCheck] {
    let is_filtered = !options.scenarios.is_empty() || !options.tags.is_empty();
    if is_filtered && !suite.scenarios.iter().any(|scenario| options.selects(scenario)) { &[] } else { &suite.checks }
}

/// A message for each filter that matches nothing in any suite, and for filters that leave no run between them.
pub fn unmatched_filters(suites: &[&Suite], options: &Options) -> Vec<String> {
    if options.scenarios.is_empty() && options.tags.is_empty() && options.providers.is_empty() {
        return Vec::new();
    }
    let scenarios = || suites.iter().flat_map(|suite| &suite.scenarios);
    let providers =
        scenarios().flat_map(|scenario| options.targets(scenario)).map(|target| target.provider_id().to_owned());
    let filters: [(&str, &[String], std::collections::BTreeSet<String>); 3] = [
        ("scenario", &options.scenarios, scenarios().flat_map(|scenario| scenario.names().cloned()).collect()),
        ("tag", &options.tags, scenarios().flat_map(|scenario| scenario.tags.clone()).collect()),
        ("provider", &options.providers, providers.collect()),
    ];
    let mut messages = Vec::new();
    for (noun, wanted, known) in &filters {
        for name in wanted.iter().filter(|name| !known.contains(*name)) {
            let hint = suggest(name, known).map(|hint| format!("; {hint}")).unwrap_or_default();
            messages.push(format!("--{noun} {name} matches nothing{hint}"));
        }
    }
    if messages.is_empty() && suites.iter().all(|suite| plan(suite, options).is_empty()) {
        messages.push("no scenario matches all of the filters".to_owned());
    }
    messages
}
