//! A pack whose tools and service checks are Rust functions, run as a user's crate would run it.

use runthrough::{Call, Harness, Value, json};

fn reserve(call: Call<'_>) -> Result<Value, String> {
    let wanted = call.arguments["seats"].as_u64().ok_or("give a number of seats")?;
    let left = call.store["seats"].as_u64().and_then(|free| free.checked_sub(wanted)).ok_or("not enough seats")?;
    call.store["seats"] = left.into();
    Ok(json!({"left": left}))
}

fn main() -> std::process::ExitCode {
    Harness::new("tests/agents/rust-functions").function("reserve", reserve).run()
}
