//! Adds a turn to a scenario's text, leaving all else in the file as it was.

use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::{Shape, Tree, parse};

fn tree_of(file: &str, text: &str) -> Result<Tree, String> {
    parse(&SourceFile::new(file, text.to_owned())).map(|document| document.root).map_err(|error| error.message)
}

/// `text` is `None` for a new file.
pub fn with_turn(file: &str, text: Option<&str>, turn: &[String]) -> Result<String, String> {
    let Some(text) = text else {
        return Ok(turn.iter().fold("turns:\n".to_owned(), |text, line| format!("{text}  {line}\n")));
    };
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let (end, indent) = end_of_turns(&tree_of(file, text)?, &lines).ok_or_else(|| {
        format!("the `turns` of {file} must be a YAML list with each turn on a line that starts with `-`")
    })?;
    lines.splice(end..end, turn.iter().map(|line| format!("{}{line}", " ".repeat(indent))));
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(lines.join(line_end) + line_end)
}

/// The index of the line after the last turn, and the indentation of the turns' dashes.
fn end_of_turns(root: &Tree, lines: &[String]) -> Option<(usize, usize)> {
    let Shape::Map(entries) = &root.shape else { return None };
    let (key, _) = entries.iter().find(|(key, _)| key.text() == Some("turns"))?;
    let start = key.position.line as usize;
    let later_keys = entries.iter().map(|(key, _)| key.position.line as usize - 1).filter(|line| *line >= start);
    let own = lines.get(start..later_keys.min().unwrap_or(lines.len()))?;
    let first = own.iter().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))?;
    let indent = first.find(|character| character != ' ').filter(|indent| first[*indent..].starts_with('-'))?;
    // A comment at the margin belongs to the key below it.
    let last = own.iter().rposition(|line| !line.trim().is_empty() && !line.starts_with(['#', '.']))?;
    Some((start + last + 1, indent))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added_to(text: &str) -> Result<String, String> {
        with_turn("a.yaml", Some(text), &["- user: New".into(), "  label: b".into()])
    }

    #[test]
    fn the_turn_goes_after_the_last_and_the_rest_stays() {
        let before = "turns: # all\r\n- user: |\r\n    Old\r\n    # text\r\n\r\n# closing\r\nexpect: []";
        let after = "turns: # all\r\n- user: |\r\n    Old\r\n    # text\r\n- user: New\r\n  label: b\r\n\r\n# closing\r\nexpect: []\r\n";
        assert_eq!(added_to(before).unwrap(), after);
    }

    #[test]
    fn the_files_own_indentation_is_used() {
        let after = "turns:\n    - user: Old\n    - user: New\n      label: b\n";
        assert_eq!(added_to("turns:\n    - user: Old").unwrap(), after);
    }

    #[test]
    fn turns_in_brackets_are_refused() {
        for text in ["turns: [{user: Old}]\nexpect:\n- a", "{\n\"turns\": [\n{\"user\": \"Old\"}\n]\n}"] {
            assert!(added_to(text).unwrap_err().contains("must be a YAML list"), "{text}");
        }
    }
}
