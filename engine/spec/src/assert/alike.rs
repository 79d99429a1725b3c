//! A large suite writes the same few checks thousands of times. Each is built and held once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use runthrough_lang::yaml::{Node, Shape, Tree};

use super::params::{self, Form, SoughtNames};
use super::{AssertionType, Check, Needs};
use crate::Vocabulary;

/// Those that repeat show early, and the rest would only fill it.
const MOST_KEPT: usize = 2_000;

/// The checks that were built with one vocabulary, by how they are written.
#[derive(Debug, Default)]
pub struct AlikeChecks(Mutex<BTreeMap<Vec<u8>, Arc<Check>>>);

/// A copy of a vocabulary is made to be changed, so it starts with none.
impl Clone for AlikeChecks {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl AlikeChecks {
    fn kept(&self) -> MutexGuard<'_, BTreeMap<Vec<u8>, Arc<Check>>> {
        self.0.lock().expect("nothing panics while it is held")
    }
}

/// As [`params::build`].
pub(super) fn build<'a>(
    kind: &'static AssertionType,
    given: Option<Node<'a>>,
    name: Node<'a>,
    form: Form,
    vocabulary: &'a Vocabulary,
) -> Option<(Arc<Check>, SoughtNames)> {
    let mut key = Vec::with_capacity(128);
    key.extend([u8::from(form.is_short), u8::from(form.is_negated)]);
    [Some(name), given].into_iter().flatten().for_each(|node| spell(node.tree, &mut key));
    if let Some(check) = vocabulary.checks.kept().get(&key) {
        return Some((check.clone(), Vec::new()));
    }
    let reported = name.sink.count();
    let (check, mut sought) = params::build(kind, given, name, form, vocabulary)?;
    sought.shrink_to_fit();
    let check = Arc::new(check);
    // A diagnostic, a sought name, a judge's prompt and a call of a script each hold the place where they are written.
    let has_a_place =
        name.sink.count() > reported || !sought.is_empty() || kind.needs == Needs::Judge || kind.name() == "script";
    let mut kept = vocabulary.checks.kept();
    if !has_a_place && kept.len() < MOST_KEPT {
        kept.insert(key, check.clone());
    }
    Some((check, sought))
}

/// All of a tree but its positions, in such a way that no two trees are spelt alike.
fn spell(tree: &Tree, key: &mut Vec<u8>) {
    let (sort, length) = match &tree.shape {
        Shape::Plain(text) => (b'p', text.len()),
        Shape::Quoted(text) => (b'q', text.len()),
        Shape::List(items) => (b'l', items.len()),
        Shape::Map(entries) => (b'm', entries.len()),
    };
    key.extend([sort, u8::from(tree.inserted)]);
    key.extend((length as u32).to_le_bytes());
    match &tree.shape {
        Shape::Plain(text) | Shape::Quoted(text) => key.extend(text.as_bytes()),
        Shape::List(items) => items.iter().for_each(|item| spell(item, key)),
        Shape::Map(entries) => entries.iter().flat_map(|(name, value)| [name, value]).for_each(|part| spell(part, key)),
    }
}
