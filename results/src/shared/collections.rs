//! Lists and maps that share structure and know their size. No other module knows the library behind them.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use either::Either::{self, Left, Right};
use imbl::ordmap::DiffItem;
use imbl::{OrdMap, Vector};
use xxhash_rust::xxh3::Xxh3Default;

use super::Json;

/// Up to so many items are a plain vector. A tree's first node has room for far more, and most of a store's lists and
/// maps are small.
const FEW: usize = 16;

type Items = Either<Vec<Json>, Vector<Json>>;
/// Sorted by key.
type Entries = Either<Vec<(Arc<str>, Json)>, OrdMap<Arc<str>, Json>>;

/// Of a collection's content. It is kept up to date, so that a limit can be checked after each write.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Size {
    pub bytes: u64,
    pub height: usize,
}

impl Size {
    fn add(&mut self, key: &str, value: &Json) {
        self.bytes = self.bytes.saturating_add(value.bytes()).saturating_add(key.len() as u64);
        self.height = self.height.max(value.height());
    }

    fn subtract(&mut self, key: &str, value: &Json) {
        self.bytes = self.bytes.saturating_sub(value.bytes()).saturating_sub(key.len() as u64);
    }
}

/// Of a collection's content. It is worked out when it is first asked for, and a write drops it.
#[derive(Clone, Debug, Default)]
struct Digest(OnceLock<[u8; 16]>);

impl Digest {
    fn of(&self, content: impl Iterator<Item = impl Hash>) -> &[u8] {
        self.0.get_or_init(|| {
            let mut hasher = Xxh3Default::new();
            content.for_each(|part| part.hash(&mut hasher));
            hasher.digest128().to_le_bytes()
        })
    }
}

type Shared<T> = Arc<(T, Size, Digest)>;

fn share<T>(content: T, size: Size) -> Shared<T> {
    Arc::new((content, size, Digest::default()))
}

fn for_a_write<T: Clone>(shared: &mut Shared<T>) -> (&mut T, &mut Size) {
    let (content, size, digest) = Arc::make_mut(shared);
    *digest = Digest::default();
    (content, size)
}

#[derive(Clone, Debug)]
pub struct List(Shared<Items>);

impl Default for List {
    fn default() -> Self {
        Self(share(Left(Vec::new()), Size::default()))
    }
}

impl List {
    fn items(&self) -> Either<&Vec<Json>, &Vector<Json>> {
        self.0.0.as_ref()
    }

    pub(super) fn size(&self) -> Size {
        self.0.1
    }

    pub fn len(&self) -> usize {
        either::for_both!(self.items(), items => items.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, index: usize) -> Option<&Json> {
        either::for_both!(self.items(), items => items.get(index))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Json> + ExactSizeIterator {
        self.items().into_iter()
    }

    pub fn push(&mut self, value: Json) {
        let (items, size) = for_a_write(&mut self.0);
        size.add("", &value);
        match items {
            Left(few) if few.len() < FEW => {
                few.reserve_exact(1);
                few.push(value);
            }
            Left(few) => *items = Right(few.drain(..).chain([value]).collect()),
            Right(many) => many.push_back(value),
        }
    }

    /// `index` must be in the list.
    pub fn set(&mut self, index: usize, value: Json) {
        let (items, size) = for_a_write(&mut self.0);
        size.add("", &value);
        size.subtract("", &either::for_both!(items, items => std::mem::replace(&mut items[index], value)));
    }

    /// `index` must be in the list.
    pub fn remove(&mut self, index: usize) -> Json {
        let (items, size) = for_a_write(&mut self.0);
        let removed = either::for_both!(items, items => items.remove(index));
        size.subtract("", &removed);
        removed
    }

    fn leaves(&self) -> impl Iterator<Item = &[Json]> {
        self.items().map_either(|few| std::iter::once(&few[..]), Vector::leaves)
    }

    /// The indexes that both lists have, with different values. Parts that they share are not read.
    pub fn differing_indexes(&self, other: &Self) -> Vec<usize> {
        let (mut our_leaves, mut their_leaves) = (self.leaves(), other.leaves());
        let (mut ours, mut theirs): (&[Json], &[Json]) = (&[], &[]);
        let (mut start, mut indexes) = (0, Vec::new());
        while start < self.len().min(other.len()) {
            if ours.is_empty() {
                ours = our_leaves.next().expect("the list has more items");
            }
            if theirs.is_empty() {
                theirs = their_leaves.next().expect("the list has more items");
            }
            let length = ours.len().min(theirs.len());
            if ours.as_ptr() != theirs.as_ptr() {
                indexes.extend((0..length).filter(|at| ours[*at] != theirs[*at]).map(|at| start + at));
            }
            (ours, theirs, start) = (&ours[length..], &theirs[length..], start + length);
        }
        indexes
    }
}

impl PartialEq for List {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || self.len() == other.len()
                && self.size().bytes == other.size().bytes
                && self.differing_indexes(other).is_empty()
    }
}

impl Hash for List {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(self.0.2.of(self.iter()));
    }
}

impl FromIterator<Json> for List {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        let mut size = Size::default();
        let mut items = Vec::from_iter(items.into_iter().inspect(|item| size.add("", item)));
        items.shrink_to_fit();
        Self(share(if items.len() <= FEW { Left(items) } else { Right(items.into()) }, size))
    }
}

/// Its keys are sorted.
#[derive(Clone, Debug)]
pub struct Map(Shared<Entries>);

impl Default for Map {
    fn default() -> Self {
        Self(share(Left(Vec::new()), Size::default()))
    }
}

fn place_of(key: &str, few: &[(Arc<str>, Json)]) -> Result<usize, usize> {
    few.binary_search_by(|(known, _)| (**known).cmp(key))
}

impl Map {
    fn entries(&self) -> &Entries {
        &self.0.0
    }

    pub(super) fn size(&self) -> Size {
        self.0.1
    }

    pub fn len(&self) -> usize {
        either::for_both!(self.entries(), entries => entries.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        match self.entries() {
            Left(few) => place_of(key, few).ok().map(|place| &few[place].1),
            Right(many) => many.get(key),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&str, &Json)> {
        match self.entries() {
            Left(few) => Left(few.iter().map(|(key, value)| (&**key, value))),
            Right(many) => Right(many.iter().map(|(key, value)| (&**key, value))),
        }
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.iter().map(|(key, _)| key)
    }

    pub fn insert(&mut self, key: &str, value: Json) {
        let (entries, size) = for_a_write(&mut self.0);
        size.add(key, &value);
        let replaced = match entries {
            Left(few) => match place_of(key, few) {
                Ok(place) => Some(std::mem::replace(&mut few[place].1, value)),
                Err(place) if few.len() < FEW => {
                    few.reserve_exact(1);
                    few.insert(place, (key.into(), value));
                    None
                }
                Err(_) => {
                    *entries = Right(few.drain(..).chain([(key.into(), value)]).collect());
                    None
                }
            },
            Right(many) => many.insert(key.into(), value),
        };
        if let Some(replaced) = replaced {
            size.subtract(key, &replaced);
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.get(key)?;
        let (entries, size) = for_a_write(&mut self.0);
        let removed = match entries {
            Left(few) => place_of(key, few).ok().map(|place| few.remove(place).1),
            Right(many) => many.remove(key),
        };
        removed.inspect(|removed| size.subtract(key, removed))
    }

    /// The keys that one map lacks or that have different values, in order. Parts that they share are not read.
    pub fn differing_keys<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        if let (Right(ours), Right(theirs)) = (self.entries(), other.entries()) {
            return Right(ours.diff(theirs).map(|difference| match difference {
                DiffItem::Add(key, _) | DiffItem::Remove(key, _) | DiffItem::Update { new: (key, _), .. } => &**key,
            }));
        }
        let changed = self.iter().filter(|(key, value)| other.get(key) != Some(value)).map(|(key, _)| key);
        let mut keys: Vec<_> = changed.chain(other.keys().filter(|key| self.get(key).is_none())).collect();
        keys.sort_unstable();
        Left(keys.into_iter())
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        let has_same_entries = || match (self.entries(), other.entries()) {
            (Right(ours), Right(theirs)) => ours == theirs,
            _ => self.iter().eq(other.iter()),
        };
        Arc::ptr_eq(&self.0, &other.0) || self.size().bytes == other.size().bytes && has_same_entries()
    }
}

impl Hash for Map {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(self.0.2.of(self.iter()));
    }
}

/// Of a repeated key, the last value stays.
impl<K: AsRef<str>> FromIterator<(K, Json)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries.into_iter().map(|(key, value)| (Arc::from(key.as_ref()), value)));
        if !entries.is_sorted_by(|one, next| one.0 < next.0) {
            entries.reverse();
            entries.sort_by(|one, other| str::cmp(&one.0, &other.0));
            entries.dedup_by(|one, other| one.0 == other.0);
        }
        entries.shrink_to_fit();
        let mut size = Size::default();
        entries.iter().for_each(|(key, value)| size.add(key, value));
        Self(share(if entries.len() <= FEW { Left(entries) } else { Right(entries.into_iter().collect()) }, size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_collection_that_has_grown_and_shrunk_equals_one_that_never_grew() {
        let (key, value) = (|number: usize| format!("{number:02}"), |number: usize| Json::Number(number.into()));
        let map = |count: usize| (0..count).rev().map(|number| (key(number), value(number))).collect::<Map>();
        let list = |count: usize| (0..count).map(value).collect::<List>();
        let (mut shrunk_map, mut shrunk_list) = (map(FEW + 1), list(FEW + 1));
        assert_eq!(Vec::from_iter(map(FEW).differing_keys(&shrunk_map)), [key(FEW)]);
        assert_eq!((shrunk_map.remove(&key(FEW)), shrunk_list.remove(FEW)), (Some(value(FEW)), value(FEW)));
        assert_eq!((&shrunk_map, &shrunk_list), (&map(FEW), &list(FEW)));
        shrunk_map.insert(&key(3), value(4));
        shrunk_list.set(3, value(4));
        assert_eq!(Vec::from_iter(shrunk_map.differing_keys(&map(FEW))), [key(3)]);
        assert_eq!(shrunk_list.differing_indexes(&list(FEW)), [3]);
    }

    fn hash(value: &Json) -> u128 {
        let mut hasher = Xxh3Default::new();
        value.hash(&mut hasher);
        hasher.digest128()
    }

    #[test]
    fn a_hash_follows_each_write_and_not_how_the_value_was_built() {
        let first = Json::from(&serde_json::json!({"a": [1, {"b": 2}], "c": Vec::from_iter(0..=FEW)}));
        let (mut changed, mut hashes) = (first.clone(), vec![hash(&first)]);
        let writes = [("/a/1/b", Some("2")), ("/a/2", Some("x")), ("/a/0", None), ("/c/3", Some("x")), ("/c", None)];
        for (pointer, value) in writes {
            changed.set(pointer, value.map(Json::from));
            assert!(!hashes.contains(&hash(&changed)), "{pointer}");
            assert_eq!(hash(&changed), hash(&Json::from(&changed.to_value())));
            hashes.push(hash(&changed));
        }
        assert_eq!(hash(&first), hashes[0]);
    }

    #[test]
    fn of_a_repeated_key_the_last_value_stays() {
        let map = Map::from_iter([("b", "1".into()), ("a", "2".into()), ("b", "3".into())]);
        let expected = Map::from_iter([("a", "2".into()), ("b", "3".into())]);
        assert_eq!((map.size().bytes, map), (expected.size().bytes, expected));
    }
}
