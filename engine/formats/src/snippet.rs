//! Reads one assertion as if it stood in a scenario of a suite that is already loaded.

use std::sync::Arc;

use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::{
    Sink, {self},
};
use runthrough_results::EdgeKind;
use runthrough_spec::assert::{
    Assertion, Place, Scope, {self},
};
use runthrough_spec::{Dialect, Suite, Vocabulary};

/// `None` if the text would give an error or a warning.
pub fn read_assertion(suite: &Suite, text: &str, is_closing: bool) -> Option<Assertion> {
    let states = || suite.workflow.iter().flat_map(|workflow| workflow.states());
    let events = states().flat_map(|state| state.events(EdgeKind::Event).chain(state.events(EdgeKind::Outcome)));
    let vocabulary = Arc::new(Vocabulary {
        states: states().map(|state| state.name.clone()).collect(),
        events: events.map(str::to_owned).collect(),
        artifacts: states().flat_map(|state| &state.artifacts).map(|artifact| artifact.name.clone()).collect(),
        any_tool: true,
        ..Vocabulary::default()
    });
    let (scope, dialect) = match suite.dialect {
        Dialect::Native => (if is_closing { Scope::Conversation } else { Scope::Turn }, Dialect::Native),
        Dialect::PromptArena => (Scope::Conversation, Dialect::PromptArena),
    };
    let (document, sink) = (yaml::parse(&SourceFile::new("suggestion", text.to_owned())).ok()?, Sink::default());
    let place = Place { scope, dialect, vocabulary: &vocabulary, extra_keys: &[] };
    let assertion = assert::read(document.root(&sink), place);
    assertion.filter(|assertion| sink.take().is_empty() && assertion.lints.found.is_empty())
}
