//! The playground. It is a page, so on any target but wasm this program is empty.

#[cfg(target_arch = "wasm32")]
fn main() {
    console_error_panic_hook::set_once();
    runthrough_app::start();
}

#[cfg(not(target_arch = "wasm32"))]
fn main() {}
