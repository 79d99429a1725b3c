//! RE2's syntax, as PromptArena suites use it, in that of the regex crate.

/// Rewrites what RE2 reads differently from the regex crate: its classes are ASCII, it has `\Q…\E`, and it takes
/// a stray `{`, `\<`, and `[`, `&` or `~` in a class, as themselves.
pub fn from_re2(source: &str) -> String {
    let mut out = String::new();
    let mut rest = source;
    let mut class_start = None;
    while let Some(first) = rest.chars().next() {
        let next = rest[first.len_utf8()..].chars().next();
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let (taken, rewritten) = match (first, next) {
            ('\\', Some(letter @ ('d' | 'w' | 's' | 'D' | 'W' | 'S'))) => {
                let negation = if letter.is_uppercase() { "^" } else { "" };
                let class = match letter.to_ascii_lowercase() {
                    'd' => "digit",
                    'w' => "word",
                    _ => "space",
                };
                (2, Some(format!("[[:{negation}{class}:]]")))
            }
            ('\\', Some(letter @ ('b' | 'B'))) => (2, Some(format!(r"(?-u:\{letter})"))),
            ('\\', Some(bracket @ ('<' | '>'))) => (2, Some(bracket.to_string())),
            ('\\', Some('Q')) => {
                let end = through(r"\E");
                (end, Some(regex::escape(rest[2..end].trim_end_matches(r"\E"))))
            }
            ('\\', Some(class @ ('p' | 'P'))) if rest[2..].starts_with("{^") => {
                let end = through("}");
                (end, Some(format!(r"\{}{{{}", if class == 'p' { 'P' } else { 'p' }, &rest[4..end])))
            }
            ('\\', Some('0'..='3'))
                if let Some(Ok(code)) = rest.get(1..4).map(|octal| u8::from_str_radix(octal, 8)) =>
            {
                (4, Some(format!(r"\x{code:02x}")))
            }
            ('\\', Some('p' | 'P' | 'x')) if rest[2..].starts_with('{') => (through("}"), None),
            ('\\', Some(escaped)) => (1 + escaped.len_utf8(), None),
            ('[', Some(':')) if class_start.is_some() && rest.contains(":]") => (through(":]"), None),
            ('[' | '&' | '~', _) if class_start.is_some() => (1, Some(format!(r"\{first}"))),
            ('[', _) => {
                let taken = if next == Some('^') { 2 } else { 1 };
                class_start = Some(rest.len() - taken);
                (taken, None)
            }
            (']', _) if class_start != Some(rest.len()) => {
                class_start = None;
                (1, None)
            }
            ('{', _) if !is_repetition(rest) => (1, Some(r"\{".to_owned())),
            _ => (first.len_utf8(), None),
        };
        out += rewritten.as_deref().unwrap_or(&rest[..taken]);
        rest = &rest[taken..];
    }
    out
}

fn is_repetition(text: &str) -> bool {
    let after_bounds = text[1..].trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
    text[1..].starts_with(|c: char| c.is_ascii_digit()) && after_bounds.starts_with('}')
}

#[cfg(test)]
mod tests {
    use crate::pattern::Pattern;

    #[test]
    fn patterns_mean_what_they_mean_in_re2() {
        let cases = [
            (r"^\d{2}$", "42", true),
            (r"^\d+$", "๔๒", false),
            (r"^[\w-]+$", "a_b-1", true),
            (r"\bcaf\b", "café", true),
            (r#"{"ok": \S+}"#, r#"{"ok": true}"#, true),
            (r"\Q$1.50\E!", "$1.50!", true),
            (r"[][]", "[", true),
            (r"^a\040\p{^Greek}$", "a b", true),
            (r"\<b\>", "<b>", true),
            (r"^\p{Thai}+$", "สวัสดี", true),
            ("café", "cafe\u{301}", true),
        ];
        for (source, text, matches) in cases {
            assert_eq!(Pattern::new(source).unwrap().is_match(text), matches, "{source} on {text}");
        }
    }
}
