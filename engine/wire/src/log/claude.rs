//! The session files of Claude Code, and the messages that the Claude Agent SDK streams. Each record wraps a message.

use runthrough_results::Role;
use serde_json::Value;

use super::{Log, Misread, first_of, message};
use crate::content::text_of;

/// How the notes begin that the program writes in the user's place.
const NOTES: [&str; 4] =
    ["<local-command-", "<system-reminder>", "<task-notification>", "[Request interrupted by user"];

pub fn is_message(record: &Value) -> bool {
    record["message"]["role"].is_string() && matches!(record["type"].as_str(), Some("user" | "assistant"))
}

/// Records with no message are the program's own: summaries, snapshots, progress and totals.
pub fn read(record: &Value, log: &mut Log) -> Result<(), Misread> {
    if !is_message(record) {
        let is_own = record["type"].is_string() && record["message"]["content"].is_null() && record["role"].is_null();
        return if is_own { Ok(()) } else { message::read(record, log) };
    }
    let (written, start) = (&record["message"], log.entries.len());
    message::read(written, log).map_err(|misread| misread.under("message"))?;
    let is_inner = record["isSidechain"] == true || !first_of(record, &["parent_tool_use_id"]).is_null();
    let is_note = ["isMeta", "isCompactSummary", "isSynthetic"].iter().any(|key| record[key] == true)
        || NOTES.iter().any(|note| text_of(&written["content"]).starts_with(note)) && written["content"][1].is_null();
    for mut entry in log.entries.split_off(start) {
        let message = &mut entry.message;
        match message.role {
            Role::User if is_inner || is_note => continue,
            Role::Assistant if is_inner => message.text.clear(),
            _ => {}
        }
        // Each block of a reply has a record of its own, its reasoning too.
        if message.role == Role::Assistant && message.text.is_empty() && message.calls.is_empty() {
            continue;
        }
        match log.entries.last_mut().filter(|last| last.message.role == Role::Assistant) {
            Some(reply) if message.role == Role::Assistant && message.text.is_empty() => {
                reply.message.calls.append(&mut message.calls);
                reply.flaw = reply.flaw.take().or(entry.flaw);
            }
            _ => log.entries.push(entry),
        }
    }
    Ok(())
}
