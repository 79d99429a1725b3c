//! A Rhai engine with no IO and every limit set; several defaults differ between debug and release builds.

use std::cell::Cell;
use std::sync::{Arc, LazyLock, OnceLock};

use rhai::packages::{Package, StandardPackage};
use rhai::{Dynamic, Engine, EvalAltResult, ImmutableString, Module};

use crate::limits;

static STOPWATCH: OnceLock<fn() -> u64> = OnceLock::new();

thread_local! {
    static DEADLINE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// Lends the engine a reading, in milliseconds, of the time that the current thread has worked. Counting operations
/// stops an endless loop, but one operation on a large value can be slow; this bounds those scripts too.
pub fn set_stopwatch(read: fn() -> u64) {
    STOPWATCH.get_or_init(|| read);
}

pub fn timed<T>(work: impl FnOnce() -> T) -> T {
    DEADLINE.set(None);
    work()
}

/// Reading the stopwatch is a system call, which costs as much as a short script. So it starts once a script is not one.
fn is_late(operations: u64) -> bool {
    const UNTIMED: u64 = 64;
    const BETWEEN_READINGS: u64 = 16;
    if operations < UNTIMED || !operations.is_multiple_of(BETWEEN_READINGS) {
        return false;
    }
    let Some(now) = STOPWATCH.get().map(|read| read()) else { return false };
    let deadline = DEADLINE.get().unwrap_or(now + limits::SCRIPT_MILLISECONDS);
    DEADLINE.set(Some(deadline));
    now > deadline
}

pub fn engine() -> Engine {
    static STANDARD: LazyLock<Arc<Module>> = LazyLock::new(|| StandardPackage::new().as_shared_module());
    static LARGE: LazyLock<Arc<Module>> = LazyLock::new(|| super::large::module().into());
    let mut engine = Engine::new_raw();
    engine.register_global_module(STANDARD.clone()).register_global_module(LARGE.clone());
    engine
        .set_fast_operators(false)
        .set_max_operations(limits::SCRIPT_OPERATIONS)
        .set_max_call_levels(limits::SCRIPT_CALL_DEPTH)
        .set_max_expr_depths(limits::NESTING, limits::NESTING)
        .set_max_string_size(limits::SCRIPT_TEXT_BYTES)
        .set_max_array_size(limits::SCRIPT_ITEMS)
        .set_max_map_size(limits::SCRIPT_ITEMS)
        .set_max_variables(limits::SCRIPT_VARIABLES)
        .disable_symbol("eval")
        .disable_symbol("import");
    engine.on_progress(|operations| is_late(operations).then_some(Dynamic::UNIT));
    engine.register_fn("sleep", |_: rhai::INT| -> Result<(), Box<EvalAltResult>> {
        Err("a script cannot sleep; move the clock with a turn's `advance`".into())
    });
    engine.register_fn("replace", |text: &mut ImmutableString, old: &str, new: &str| replace(text, old, new));
    engine.register_fn("replace", |text: &mut ImmutableString, old: char, new: &str| {
        replace(text, &old.to_string(), new)
    });
    engine.register_fn("pad", pad);
    // Rhai's own can panic.
    for name in ["sin", "cos", "tan"] {
        engine.register_fn(name, move |_: rust_decimal::Decimal| -> Result<(), Box<EvalAltResult>> {
            Err(format!("`{name}` is not available, as numbers are exact decimals").into())
        });
    }
    super::frame::register(&mut engine);
    super::library::register(&mut engine);
    super::sorting::register(&mut engine);
    super::strict::register(&mut engine);
    engine
}

/// Rhai checks a text's size once it is built, and its own `replace` can build terabytes in one step.
fn replace(text: &mut ImmutableString, old: &str, new: &str) -> Result<(), Box<EvalAltResult>> {
    expect_text_fits(text.matches(old).count().saturating_mul(new.len()))?;
    *text = text.replace(old, new).into();
    Ok(())
}

/// Rhai's own never ends if the padding is empty.
fn pad(text: &mut ImmutableString, length: rhai::INT, padding: &str) -> Result<(), Box<EvalAltResult>> {
    let missing = usize::try_from(length.max(0)).unwrap_or(usize::MAX).saturating_sub(text.chars().count());
    expect_text_fits(missing)?;
    if missing > 0 && padding.is_empty() {
        return Err("a text cannot be padded with the empty text".into());
    }
    text.make_mut().extend(padding.chars().cycle().take(missing));
    Ok(())
}

pub fn expect_text_fits(bytes: usize) -> Result<(), Box<EvalAltResult>> {
    if bytes > limits::SCRIPT_TEXT_BYTES {
        return Err(EvalAltResult::ErrorDataTooLarge("Length of string".to_owned(), rhai::Position::NONE).into());
    }
    Ok(())
}
