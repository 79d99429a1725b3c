//! The keys that a pack's scripts write, which may exist though no run has them.

use std::collections::BTreeSet;

use runthrough_results::Sought;

use super::Scripts;
use super::syntax::Syntax;

#[derive(Default)]
pub struct WrittenKeys<'a> {
    /// The paths in the store that are assigned to. `None` is a key that is worked out.
    in_store: Vec<Vec<Option<&'a str>>>,
    /// The keys of all other maps that are built or changed.
    anywhere: BTreeSet<&'a str>,
}

impl Scripts {
    pub fn written_keys(&self) -> WrittenKeys<'_> {
        let mut written = WrittenKeys::default();
        for function in self.syntax.values().flat_map(|functions| functions.values()) {
            function.body.visit(&mut |part| match part {
                Syntax::Map(entries) => written.anywhere.extend(entries.iter().map(|(key, _)| key.as_str())),
                Syntax::Assign(target, _) => match target.as_path() {
                    Some(("store", keys)) => written.in_store.push(keys),
                    Some((_, keys)) => written.anywhere.extend(keys.into_iter().flatten()),
                    None => {}
                },
                _ => {}
            });
        }
        written
    }
}

impl WrittenKeys<'_> {
    pub fn has_in_store(&self, path: &[String]) -> bool {
        let fits = |(step, own): (&String, &Option<&str>)| step == Sought::ANY || own.is_none_or(|own| own == step);
        // A key that is worked out is a record's id, and says nothing of any one name.
        let names_it = |own: &&Vec<Option<&str>>| own.get(path.len().wrapping_sub(1)).is_some_and(Option::is_some);
        self.in_store.iter().filter(names_it).any(|own| path.iter().zip(own).all(fits))
    }

    pub fn has_anywhere(&self, key: &str) -> bool {
        self.anywhere.contains(key)
    }
}
