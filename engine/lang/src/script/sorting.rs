//! Sorting for scripts. Rhai's own refuses `[289, 14.95]`, and leaves a list unsorted with no error if the closure
//! throws or returns a decimal, as `|a, b| a.price - b.price` does.

use rhai::{Array, Dynamic, Engine, FnPtr, FuncRegistration, NativeCallContext};
use rust_decimal::Decimal;

use super::Fallible;
use super::library::amount;

pub fn register(engine: &mut Engine) {
    let in_place = |name| FuncRegistration::new(name).with_purity(false);
    for (sort, order, descending) in [("sort", "order", false), ("sort_desc", "order_desc", true)] {
        in_place(sort).register_into_engine(engine, move |items: &mut Array| {
            sorted(items.clone(), descending).map(|sorted| *items = sorted)
        });
        engine.register_fn(order, move |items: Array| sorted(items, descending));
    }
    for (sort, order) in [("sort", "order"), ("sort_by", "order_by")] {
        in_place(sort).register_into_engine(engine, |context: NativeCallContext<'_>, items: &mut Array, by: FnPtr| {
            sorted_by(context, items.clone(), by).map(|sorted| *items = sorted)
        });
        engine.register_fn(order, sorted_by);
    }
    in_place("dedup").register_into_engine(engine, dedup_by);
}

/// Rhai's own drops the closure's errors here too.
fn dedup_by(context: NativeCallContext<'_>, items: &mut Array, is_same: FnPtr) -> Fallible<()> {
    for item in std::mem::take(items) {
        let answer = items.last().map(|last| is_same.call_raw(&context, None, [last.clone(), item.clone()]));
        if answer.transpose()?.is_none_or(|answer| answer.as_bool() != Ok(true)) {
            items.push(item);
        }
    }
    Ok(())
}

fn sorted(mut items: Array, descending: bool) -> Fallible<Array> {
    if items.iter().all(|item| item.is_string() || item.is_char()) {
        items.sort_by_cached_key(Dynamic::to_string);
    } else if items.iter().all(|item| amount(item).is_ok()) {
        items.sort_by_cached_key(|item| amount(item).ok());
    } else {
        return Err("only numbers or texts can be sorted with no closure".into());
    }
    if descending {
        items.reverse();
    }
    Ok(items)
}

/// A stable insertion sort. The standard library's cannot pass an error on, and panics if `by` contradicts itself.
fn sorted_by(context: NativeCallContext<'_>, items: Array, by: FnPtr) -> Fallible<Array> {
    let mut sorted = Array::with_capacity(items.len());
    for item in items {
        let (mut low, mut high) = (0, sorted.len());
        while low < high {
            let middle = low.midpoint(high);
            let answer = by.call_raw(&context, None, [item.clone(), sorted[middle].clone()])?;
            let is_before = answer.as_bool().or_else(|_| amount(&answer).map(|sign| sign < Decimal::ZERO));
            match is_before.map_err(|_| "the closure of a sort must return a number, or true or false")? {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        sorted.insert(low, item);
    }
    Ok(sorted)
}
