//! The places where Rhai would go on quietly with a wrong value. A misspelt key reads as `()`, and by Rhai's own rules
//! `amount > policy.limt` is false and `"Refund " + refund.rmaa` is "Refund ".

use rhai::{Dynamic, Engine, INT, ImmutableString, NativeCallContext};
use rust_decimal::Decimal;

use super::Fallible;
use super::frame::Frame;

pub const NOTHING_IN_TEXT: &str = "`()` cannot be put in a text; check the key's spelling, or give a default with `??`";

pub fn register(engine: &mut Engine) {
    for operator in ["<", "<=", ">", ">="] {
        let nothing = move || -> Fallible<bool> {
            Err(format!("`{operator}` was given `()`; check the key's spelling, or give a default with `??`").into())
        };
        let mixed = move || -> Fallible<bool> {
            Err(format!("`{operator}` was given a text and a number; `parse_decimal` reads a number from a text")
                .into())
        };
        engine
            .register_fn(operator, move |(): (), _: Dynamic| nothing())
            .register_fn(operator, move |_: Dynamic, (): ()| nothing())
            .register_fn(operator, move |_: &str, _: INT| mixed())
            .register_fn(operator, move |_: &str, _: Decimal| mixed())
            .register_fn(operator, move |_: INT, _: &str| mixed())
            .register_fn(operator, move |_: Decimal, _: &str| mixed());
    }
    engine
        .register_fn("+", |_: &str, (): ()| -> Fallible<ImmutableString> { Err(NOTHING_IN_TEXT.into()) })
        .register_fn("+", |(): (), _: &str| -> Fallible<ImmutableString> { Err(NOTHING_IN_TEXT.into()) })
        .register_fn("+=", |_: &mut ImmutableString, (): ()| -> Fallible<()> { Err(NOTHING_IN_TEXT.into()) });
    // Interpolation drops this function's errors, so the frame is told as well.
    engine.register_fn("to_string", |context: NativeCallContext<'_>, (): ()| -> Fallible<ImmutableString> {
        Frame::of(&context)?.spoil(&context, NOTHING_IN_TEXT);
        Err(NOTHING_IN_TEXT.into())
    });
    // There is nowhere for them to write.
    engine.disable_symbol("print").disable_symbol("debug");
}
