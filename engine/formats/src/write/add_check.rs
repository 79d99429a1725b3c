//! Adds an assertion to a scenario's text, leaving all else in the file as it was.

use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::{Node, Sink, parse};
use runthrough_spec::Dialect;

/// `turn` counts from 1, and is `None` for the closing assertions. `check` is one line of YAML.
pub fn with_check(file: &str, text: &str, format: Dialect, turn: Option<u32>, check: &str) -> Result<String, String> {
    let (document, sink) =
        (parse(&SourceFile::new(file, text.to_owned())).map_err(|error| error.message)?, Sink::default());
    let root = document.root(&sink);
    let (scenario, key) = match (format, turn) {
        (Dialect::Native, _) => (Some(root), "expect"),
        (Dialect::PromptArena, Some(_)) => (root.peek("spec"), "assertions"),
        (Dialect::PromptArena, None) => (root.peek("spec"), "conversation_assertions"),
    };
    let owner = match turn {
        Some(turn) => scenario.and_then(|scenario| scenario.peek("turns")?.items().nth(turn as usize - 1)),
        None => scenario,
    };
    let mut lines: Vec<String> = document.file.text.lines().map(str::to_owned).collect();
    owner
        .and_then(|owner| insert(&mut lines, owner, key, check))
        .ok_or_else(|| format!("{file} is not laid out with a line for each key, so add it by hand"))?;
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(lines.join(line_end) + line_end)
}

fn insert(lines: &mut Vec<String>, owner: Node<'_>, key: &str, check: &str) -> Option<()> {
    let place = |node: Node<'_>| (node.tree.position.line as usize - 1, node.tree.position.column as usize - 1);
    let (first_line, indent) = place(owner.entries().next()?.1);
    let is_in_braces = |line: &str, column: usize| line.chars().take(column).any(|character| "{[".contains(character));
    if lines[..first_line].first().is_some_and(|line| line.starts_with('{')) || is_in_braces(&lines[first_line], indent)
    {
        return None;
    }
    let Some((_, name, _)) = owner.entries().find(|(name, ..)| *name == key) else {
        let end = end_of_block(lines, first_line, |own, _| own >= indent);
        lines.splice(end..end, [format!("{:indent$}{key}:", ""), format!("{:indent$}  - {check}", "")]);
        return Some(());
    };

    let key_line = place(name).0;
    if let Some(open) = lines[key_line].trim_end().strip_suffix(']') {
        let comma = if open.trim_end().ends_with(['[', ',']) { "" } else { ", " };
        lines[key_line] = format!("{open}{comma}{check}]");
        return Some(());
    }
    let end = end_of_block(lines, key_line, |own, text| own > indent || own == indent && text.starts_with('-'));
    let dash = lines[key_line + 1..end].iter().find(|line| line.trim_start().starts_with('-'))?.find('-')?;
    lines.insert(end, format!("{:dash$}- {check}", ""));
    Some(())
}

/// The index after the last line that belongs to the one at `start`, as its indentation and text tell.
fn end_of_block(lines: &[String], start: usize, belongs: impl Fn(usize, &str) -> bool) -> usize {
    let later = lines.iter().enumerate().skip(start + 1).map(|(index, line)| (index, line, line.trim_start()));
    let written = later.filter(|(_, _, text)| !text.is_empty() && !text.starts_with('#'));
    written
        .take_while(|(_, line, text)| belongs(line.len() - text.len(), text))
        .last()
        .map_or(start, |(index, ..)| index)
        + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_joins_a_list_of_either_style_or_begins_one() {
        let cases = [
            (Some(1), "turns:\n- user: A\n  expect:\n  - old: 1\n- user: B\n", "  - old: 1\n  - new: 2\n- user: B\n"),
            (Some(1), "turns:\n- user: A\n  expect: [old: 1]\n", "  expect: [old: 1, new: 2]\n"),
            (
                Some(2),
                "turns:\n- user: A\n- user: |\n    B\n\n# Last.\nexpect: []\n",
                "    B\n  expect:\n    - new: 2\n\n# Last.\nexpect: []\n",
            ),
            (None, "turns:\r\n- user: A\r\n", "- user: A\r\nexpect:\r\n  - new: 2\r\n"),
        ];
        for (turn, before, ending) in cases {
            let after = with_check("a.yaml", before, Dialect::Native, turn, "new: 2").unwrap();
            assert!(after.ends_with(ending), "{after}");
        }
        assert!(with_check("a.yaml", "turns: [{user: A}]", Dialect::Native, Some(1), "new: 2").is_err());
    }
}
