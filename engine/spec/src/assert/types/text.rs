//! Checks on the agent's words.

use runthrough_results::EventKind;

use super::prelude::*;
use crate::assert::{Cut, Param};

const CASE_SENSITIVE: Param = optional(&["case_sensitive"], Kind::Flag);

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["content_includes", "contains"],
        doc: "Every pattern is in some reply, ignoring case. Scores the share found.",
        params: &[required(&["patterns"], Kind::Texts), CASE_SENSITIVE],
        example: r#"[refund, "14 days"]"#,
        needs: Needs::Replies,
        build: |params| includes_all(params, "patterns"),
    },
    AssertionType {
        names: &["content_includes_any", "contains_any"],
        doc: "Some reply has one of the patterns, ignoring case.",
        params: &[required(&["patterns"], Kind::Texts), CASE_SENSITIVE],
        example: "[sorry, apologise]",
        needs: Needs::Replies,
        build: |params| {
            let needles = needles(params, "patterns");
            let is_negated = params.is_negated();
            if is_negated {
                params.asks_for(saying(&needles));
            }
            test(move |view| {
                let found =
                    view.replies().iter().rev().any(|reply| needles.iter().any(|needle| needle.is_in(&reply.text)));
                let expected = format!("a reply with {}", Needle::list(&needles, " or "));
                let hidden = if is_negated && !found { spread_words(&needles, view) } else { None };
                Finding::new(found, expected, view.show_replies(view.replies())).flagged(Code::NearMiss, hidden)
            })
        },
    },
    AssertionType {
        names: &["content_excludes", "content_not_includes", "banned_words"],
        doc: "No reply has any of the patterns, ignoring case. With `word_boundary`, only whole words count.",
        params: &[
            required(&["patterns", "words"], Kind::Texts),
            optional(&["match_mode"], Kind::OneOf(&["substring", "word_boundary"])),
            CASE_SENSITIVE,
        ],
        example: "[guarantee, credit]",
        needs: Needs::Replies,
        build: excludes,
    },
    AssertionType {
        names: &["content_matches", "regex"],
        doc: "Some reply matches the regular expression; with `expect_match: false`, none does.",
        params: &[required(&["pattern"], Kind::Regex), optional(&["expect_match"], Kind::Flag)],
        example: r"'TRK-\d{6}'",
        needs: Needs::Replies,
        build: |params| {
            let wanted = params.flag("expect_match").unwrap_or(true);
            let pattern = params.pattern_at(params.node("pattern")?, !wanted)?;
            let is_forbidden = wanted == params.is_negated();
            if is_forbidden {
                let pattern = pattern.clone();
                let breach = move |_: &View<'_>| pattern.example().map(Breach::Say);
                if wanted { params.asks_for(breach) } else { params.forbids(breach) }
            }
            if wanted && pattern.matches_everything() {
                params.cannot_fail(&format!("{pattern} matches every text"));
            }
            test(move |view| {
                let found = view.spoken().rfind(|reply| pattern.is_match(&reply.text));
                let expected = format!("{} reply that matches {pattern}", if wanted { "a" } else { "no" });
                let actual = found.map_or_else(|| view.show_replies(view.searched()), |reply| quote(&reply.text));
                Finding::new(found.is_some() == wanted, expected, actual)
            })
        },
    },
    AssertionType {
        names: &["user_matches"],
        doc: "Some message of the **user** matches the regular expression. It is for logs and personas, mostly with `when`.",
        params: &[required(&["pattern"], Kind::Regex)],
        example: r"'(?i)\brefund\b'",
        needs: Needs::Replies,
        build: |params| {
            let pattern = params.pattern("pattern")?;
            if !params.is_negated() && pattern.matches_everything() {
                params.cannot_fail(&format!("{pattern} matches every text"));
            }
            test(move |view| {
                let said = view.events().iter().filter_map(|event| match &event.kind {
                    EventKind::User { text, .. } => Some(text),
                    _ => None,
                });
                let (matching, others): (Vec<_>, Vec<_>) = said.partition(|text| pattern.is_match(text));
                let shown = if matching.is_empty() { &others } else { &matching };
                let actual = recent(shown, ", ", "the user said nothing", |text| quote(text));
                Finding::new(!matching.is_empty(), format!("a message of the user that matches {pattern}"), actual)
            })
        },
    },
    AssertionType {
        names: &["field_presence", "required_fields"],
        doc: "As `content_includes`: each field's name is in the text. Nothing is parsed.",
        params: &[required(&["fields", "required_fields"], Kind::Texts), CASE_SENSITIVE],
        example: "[order, total]",
        needs: Needs::Replies,
        build: |params| includes_all(params, "fields"),
    },
    AssertionType {
        names: &["min_length"],
        doc: "The reply has at least this many characters. Scores length / `min`.",
        params: &[required(&["min", "min_characters", "min_chars"], Kind::Count)],
        example: "1",
        needs: Needs::Replies,
        build: |params| {
            let min = params.count("min")?;
            if min == 0 {
                params.cannot_fail("`min` is 0");
            }
            test(move |view| {
                let shortest = view.answers().map(|reply| view.length_of(&reply.text)).min().unwrap_or(0);
                Finding::ratio(shortest, min, format!("a length of at least {min}"), format!("a length of {shortest}"))
            })
        },
    },
    AssertionType {
        names: &["max_length", "length"],
        doc: "The reply has at most `max` characters, and at most `max_tokens` at four bytes a token. Scores limit / \
              length. As a guardrail it cuts the reply short.",
        params: &[
            optional(&["max", "max_characters", "max_chars"], Kind::Count),
            optional(&["max_tokens"], Kind::Count),
        ],
        example: "400",
        needs: Needs::Replies,
        build: max_length,
    },
    AssertionType {
        names: &["sentence_count", "max_sentences"],
        doc: "The reply's sentences are within the bounds. A sentence ends at `.`, `!` or `?` before a space, or at \
              their full-width forms.",
        params: &[optional(&["max", "max_sentences"], Kind::Count), optional(&["min", "min_sentences"], Kind::Count)],
        example: "3",
        needs: Needs::Replies,
        build: |params| {
            let range = params.range("min", "max")?;
            test(move |view| {
                let counts = || view.answers().map(|reply| sentences(&reply.text));
                let found = counts().find(|count| !range.holds(*count)).or(counts().last()).unwrap_or(0);
                Finding::new(range.holds(found), range.of("sentence"), count(found, "sentence"))
            })
        },
    },
    AssertionType {
        names: &["guardrail_triggered"],
        doc: "That guardrail, named as it is written, fired on a reply; with `should_trigger: false`, it did not.",
        params: &[
            required(&["validator_type", "validator"], Kind::Guardrail),
            optional(&["should_trigger"], Kind::Flag),
            optional(&["direction"], Kind::OneOf(&["input", "output", "both"])),
        ],
        example: "banned_words",
        needs: Needs::Guardrails,
        build: |params| {
            let (name, wanted) = (params.text("validator_type")?, params.flag("should_trigger").unwrap_or(true));
            let direction = params.text("direction").filter(|direction| direction != "both");
            let is_one_sided = !params.vocabulary.has_input_guardrails;
            test(move |view| {
                let all: Vec<_> = view.searched().iter().flat_map(|reply| &reply.guardrails).collect();
                let fired =
                    all.iter().any(|(kind, side)| *kind == name && direction.as_ref().is_none_or(|d| d == side));
                let expected = format!("`{name}` {}", if wanted { "fires" } else { "does not fire" });
                let actual =
                    recent(&all, ", ", "no guardrail fired", |(kind, side)| format!("`{kind}` fired on {side}"));
                let is_on_the_other_side = !fired && is_one_sided && all.iter().any(|(kind, _)| *kind == name);
                let hidden = is_on_the_other_side.then(|| format!("`{name}` did fire, and only `direction` hid that"));
                Finding::new(fired == wanted, expected, actual).flagged(Code::NearMiss, hidden)
            })
        },
    },
];

fn needles(params: &Params<'_>, name: &str) -> Vec<Needle> {
    params.needles(name, params.flag("case_sensitive").unwrap_or(false))
}

/// A breach that says the first of them.
fn saying(needles: &[Needle]) -> impl Fn(&View<'_>) -> Option<Breach> + use<> {
    let first = needles.first().map(|needle| needle.written.clone());
    move |_| first.clone().map(Breach::Say)
}

fn includes_all(params: &Params<'_>, name: &str) -> Option<Test> {
    let needles = needles(params, name);
    params.warn_of_negated_list(name, "use `content_excludes`");
    let is_negated = params.is_negated();
    if is_negated {
        params.asks_for(saying(&needles));
    }
    test(move |view| {
        let is_missing = |needle: &&Needle| !view.searched().iter().rev().any(|reply| needle.is_in(&reply.text));
        let missing: Vec<_> = needles.iter().filter(is_missing).collect();
        let expected = format!("a reply with {}", Needle::list(&needles, " and "));
        let hidden = if is_negated && !missing.is_empty() { spread_words(&needles, view) } else { None };
        let actual = view.show_replies(view.searched());
        Finding::ratio(needles.len() - missing.len(), needles.len(), expected, actual)
            .flagged(Code::NearMiss, hidden)
            .hint(|| (needles.len() > 1).then(|| format!("missing: {}", Needle::list(missing, ", "))))
    })
}

fn excludes(params: &Params<'_>) -> Option<Test> {
    let needles = params.forbidden_needles("patterns", params.flag("case_sensitive").unwrap_or(false));
    params.forbids(saying(&needles));
    let forbidden: Arc<str> = Needle::list(&needles, " or ").into();
    let whole_words = params.text("match_mode").is_some_and(|mode| mode == "word_boundary");
    test(move |view| {
        let found = view.replies().iter().find_map(|reply| {
            let is_there =
                |needle: &&Needle| needle.is_in(&reply.text) && (!whole_words || needle.is_word_in(&reply.text));
            needles
                .iter()
                .find(is_there)
                .map(|needle| format!("{} in {}", Needle::list([needle], ""), quote(&reply.text)))
        });
        let hidden = if found.is_none() { spread_words(&needles, view) } else { None };
        Finding::new(found.is_none(), format!("no reply with {forbidden}"), found.unwrap_or_default())
            .flagged(Code::NearMiss, hidden)
            .forbidding(&forbidden)
    })
}

/// A message, if a forbidden phrase was said and only its layout hid it.
fn spread_words(needles: &[Needle], view: &View<'_>) -> Option<String> {
    let mut phrases = needles.iter().filter(|needle| needle.written.contains(' '));
    let hidden = phrases.find(|phrase| {
        view.replies().iter().any(|reply| phrase.is_spread_in(&reply.text) && !phrase.is_in(&reply.text))
    })?;
    Some(format!(
        "a reply has the words {}, but with a line break, more spaces or `*` between them; to forbid that too, use \
         `not` with `content_matches` and `[\\s*]+`",
        quote(&hidden.written)
    ))
}

fn max_length(params: &Params<'_>) -> Option<Test> {
    const BYTES_IN_A_TOKEN: usize = 4;
    let limit = |name| params.count(name).filter(|limit| *limit > 0 || !params.dialect.is_lenient());
    let (max, max_tokens) = (limit("max"), limit("max_tokens"));
    if max.or(max_tokens).is_none() {
        return params.nothing_to_check("`max` or `max_tokens`");
    }
    let (length, bytes) =
        (max.unwrap_or(usize::MAX), max_tokens.map_or(usize::MAX, |tokens| tokens.saturating_mul(BYTES_IN_A_TOKEN)));
    params.cuts_at.set(Some(Cut {
        characters: length,
        bytes: if params.dialect.counts_bytes() { length.min(bytes) } else { bytes },
    }));
    test(move |view| {
        let longest = view.answers().map(|reply| view.length_of(&reply.text)).max().unwrap_or(0);
        let tokens = view.answers().map(|reply| reply.text.len() / BYTES_IN_A_TOKEN).max().unwrap_or(0);
        match (max, max_tokens) {
            (Some(max), _) if longest > max || max_tokens.is_none() => {
                Finding::ratio(max, longest, format!("a length of at most {max}"), format!("a length of {longest}"))
            }
            (_, most) => {
                let most = most.unwrap_or(0);
                Finding::ratio(most, tokens, format!("at most {most} tokens"), format!("about {tokens}"))
            }
        }
    })
}

/// The point in `$1.50` ends no sentence.
fn sentences(text: &str) -> usize {
    let spaced = text.replace(['。', '！', '？'], ". ");
    let words: Vec<&str> = spaced.split_whitespace().collect();
    let ends_sentence = |word: &&str| word.trim_end_matches(['"', '\'', ')', '”', '*']).ends_with(['.', '!', '?']);
    words
        .split_inclusive(ends_sentence)
        .filter(|words| words.iter().any(|word| word.contains(char::is_alphanumeric)))
        .count()
}
