//! Processes that wait for their next session.

use std::sync::Mutex;

/// Each is kept under all that decides how it was started.
pub struct Idle<T>(Mutex<Vec<(String, T)>>);

impl<T> Default for Idle<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Idle<T> {
    pub fn take(&self, key: &str, fits: impl Fn(&T) -> bool) -> Option<T> {
        let mut waiting = self.0.lock().expect("nothing panics while it is held");
        let index = waiting.iter().position(|(own, item)| own == key && fits(item))?;
        Some(waiting.swap_remove(index).1)
    }

    pub fn take_all(&self, fits: impl Fn(&T) -> bool) -> Vec<T> {
        let mut waiting = self.0.lock().expect("nothing panics while it is held");
        waiting.extract_if(.., |(_, item)| fits(item)).map(|(_, item)| item).collect()
    }

    pub fn put(&self, key: String, item: T) {
        self.0.lock().expect("nothing panics while it is held").push((key, item));
    }
}
