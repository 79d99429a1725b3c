//! Work saved in the browser. Each piece has a key of its own, so nothing that is opened replaces another.

use leptos::prelude::window;
use runthrough_files::Bundle;
use web_sys::Storage;

const WORK: &str = "runthrough.work.";
const LAST_OPEN: &str = "runthrough.last-open";
const LAST_SUITE: &str = "runthrough.last-suite";

#[derive(Clone, Debug, PartialEq)]
pub struct SavedWork {
    pub id: String,
    pub label: String,
}

fn lasting() -> Option<Storage> {
    window().local_storage().ok()?
}

/// This tab's storage first, so that a reload shows what this tab had.
fn both() -> impl Iterator<Item = Storage> {
    window().session_storage().ok().flatten().into_iter().chain(lasting())
}

/// The time, so that ids sort by age, and a random part, so that two tabs differ.
pub fn new_id() -> String {
    format!("{}-{}", js_sys::Date::now(), (js_sys::Math::random() * 1e6).floor())
}

pub fn read(id: &str) -> Option<String> {
    lasting()?.get_item(&format!("{WORK}{id}")).ok()?
}

/// `false` when the storage is full or switched off.
pub fn write(id: &str, json: &str) -> bool {
    lasting().is_some_and(|storage| storage.set_item(&format!("{WORK}{id}"), json).is_ok())
}

pub fn remove(id: &str) {
    if let Some(storage) = lasting() {
        storage.remove_item(&format!("{WORK}{id}")).ok();
    }
}

/// Newest first.
pub fn list() -> Vec<SavedWork> {
    let Some(storage) = lasting() else { return Vec::new() };
    let keys = (0..storage.length().unwrap_or(0)).filter_map(|index| storage.key(index).ok()?);
    let saved = keys.filter_map(|key| {
        let id = key.strip_prefix(WORK)?.to_owned();
        let name = Bundle::from_json(read(&id)?.as_bytes()).map_or("unreadable".to_owned(), |bundle| bundle.name);
        Some(SavedWork { label: format!("{name} ({})", started(&id)?), id })
    });
    let mut saved: Vec<_> = saved.collect();
    saved.sort_by(|a, b| b.id.cmp(&a.id));
    saved
}

fn started(id: &str) -> Option<String> {
    let time = js_sys::Date::new(&id.split('-').next()?.parse::<f64>().ok()?.into());
    let (year, month, day) = (time.get_full_year(), time.get_month() + 1, time.get_date());
    Some(format!("{year}-{month:02}-{day:02} {:02}:{:02}", time.get_hours(), time.get_minutes()))
}

pub fn last_open() -> Option<String> {
    both().find_map(|storage| storage.get_item(LAST_OPEN).ok()?)
}

/// A failure loses no work: the next visit opens on an example.
pub fn set_last_open(key: &str) {
    both().for_each(|storage| drop(storage.set_item(LAST_OPEN, key)));
}

/// The suite that was chosen last, if that was in this pack.
pub fn last_suite(pack: &str) -> Option<String> {
    let saved = both().find_map(|storage| storage.get_item(LAST_SUITE).ok()?)?;
    Some(saved.strip_prefix(pack)?.strip_prefix('\n')?.to_owned())
}

pub fn set_last_suite(pack: &str, suite: &str) {
    both().for_each(|storage| drop(storage.set_item(LAST_SUITE, &format!("{pack}\n{suite}"))));
}
