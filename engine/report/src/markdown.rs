//! Markdown, fit for a pull request or a job summary.

use runthrough_analysis::summary::{skips, warnings};
use runthrough_results::{Outline, Summary, Verdict};

use super::{Explainer, describe_trials, printable};

pub fn markdown(summary: &Summary, explainer: &Explainer) -> String {
    let results = &summary.results;
    let shard = results.shard.as_ref().map(|shard| format!(" in shard {} of {}", shard.index, shard.count));
    let mut text = format!("# Runthrough results\n\n**{}**{}\n", summary.tally(), shard.unwrap_or_default());
    section(&mut text, "Missed gate", "", results.missed_gate.iter().map(|gate| escape(gate) + "\n"));
    let rules = results.rules.iter().map(|rule| format!("- {}\n", escape(&crate::describe_rule(rule, explainer))));
    section(&mut text, "Rules", "", rules);
    section(&mut text, "Failures", "", explainer.failures(summary).map(|block| code_block(&block) + "\n"));
    let checks = results
        .checks
        .iter()
        .map(|check| format!("| {} | {} | {} |\n", mark(check.verdict), escape(&check.pack), escape(&check.name)));
    section(&mut text, "Service checks", "| Verdict | Pack | Check |\n|---|---|---|\n", checks);
    let header =
        "| Verdict | Pack | Scenario | Source | Assertions | Path, or why skipped |\n|---|---|---|---|---|---|\n";
    section(&mut text, "Runs", header, summary.runs.iter().map(row));
    let skips = skips(summary).into_iter().filter(|skip| !skip.is_whole_run);
    let skips = skips.map(|skip| format!("- {}\n", escape(&format!("in {}, {}", skip.run.key.title(), skip.reason))));
    section(&mut text, "Skipped checks", "", skips);
    let means = results.mean_pass_rates().into_iter().map(|line| (0, line));
    let trials = means.chain(results.trials.iter().flat_map(|trials| describe_trials(trials).into_iter().enumerate()));
    section(
        &mut text,
        "Trials",
        "",
        trials.map(|(index, line)| format!("{}- {}\n", if index == 0 { "" } else { "  " }, escape(&line))),
    );
    section(
        &mut text,
        "Coverage",
        "",
        results.packs.iter().filter_map(|pack| super::coverage::markdown(pack, explainer)),
    );
    let allowed = results.packs.iter().flat_map(|pack| {
        pack.allowed.iter().map(|allowance| crate::describe_allowance(&pack.name, allowance, explainer))
    });
    section(&mut text, "Allowed", "", allowed.map(|line| format!("- {}\n", escape(&line))));
    let warnings = warnings(summary).into_iter().map(|(pack, warning)| {
        let place = warning
            .at
            .as_ref()
            .map(|at| format!("{}:{}: ", runthrough_lang::files::join(explainer.folder(pack), &at.file), at.line));
        format!("- {}\n", escape(&(place.unwrap_or_default() + warning.message.as_str())))
    });
    section(&mut text, "Warnings", "", warnings);
    text
}

/// Adds nothing if there are no items.
pub(super) fn section(text: &mut String, title: &str, header: &str, items: impl Iterator<Item = String>) {
    let body: String = items.collect();
    if !body.is_empty() {
        *text += &format!("\n## {title}\n\n{header}{}\n", body.trim_end());
    }
}

fn mark(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "passed",
        Verdict::Failed => "**failed**",
        Verdict::Error => "**error**",
        Verdict::Skipped => "_skipped_",
    }
}

fn row(run: &Outline) -> String {
    let tally = run.assertions;
    let note =
        run.skip_reason.clone().unwrap_or_else(|| runthrough_lang::text::recent(&run.path, " → ", "", String::clone));
    let (pack, title) = (escape(&run.key.pack), escape(&run.key.title()));
    format!(
        "| {} | {pack} | {title} | {} | {tally} | {} |\n",
        mark(run.verdict),
        run.key.source.as_str(),
        escape(&note)
    )
}

/// Text that stays text, also in a table's cell.
pub fn escape(text: &str) -> String {
    let text: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in text.iter().enumerate() {
        let in_word = || {
            index > 0
                && text[index - 1].is_alphanumeric()
                && text.get(index + 1).is_some_and(|next| next.is_alphanumeric())
        };
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '\n' | '\t' => escaped.push(' '),
            '_' if in_word() => escaped.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' | '!' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A fenced block that nothing in `text` can close.
pub fn code_block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", printable(text).trim_end())
}
