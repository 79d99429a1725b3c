//! Whether a regular expression can match any text at all. `$500` cannot: no digit follows the end.
//!
//! Anchors see only what sort of character is on either side. So a place in a text is known by the sort before it and
//! the sorts that may still follow, and each part of an expression leads from some of those 64 places to others.

use std::ops::RangeInclusive;

use regex_syntax::hir::{Class, Hir, HirKind, Look};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Whole,
    /// One of its alternatives can match nothing.
    DeadBranch,
    Nothing,
}

/// The sorts, each a bit. The edge is the start or the end of the text.
const EDGE: usize = 1;
const NEWLINE: usize = 2;
const WORD: usize = 4;
const OTHER: usize = 8;
const ANY: usize = EDGE | NEWLINE | WORD | OTHER;

/// For each place, the set of places that it leads to.
type Steps = [u64; 64];

pub fn reach(hir: &Hir) -> Reach {
    let mut has_dead_branch = false;
    let is_plain = hir.properties().look_set().is_empty() && hir.properties().minimum_len().is_some();
    match is_plain {
        true => Reach::Whole,
        false if leads_nowhere(&steps(hir, &mut has_dead_branch)) => Reach::Nothing,
        false if has_dead_branch => Reach::DeadBranch,
        false => Reach::Whole,
    }
}

fn leads_nowhere(steps: &Steps) -> bool {
    steps.iter().all(|places| *places == 0)
}

fn place(before: usize, next: usize) -> u64 {
    if next == 0 { 0 } else { 1 << (before.trailing_zeros() as usize * 16 + next) }
}

fn each_place(step: impl Fn(usize, usize) -> u64) -> Steps {
    std::array::from_fn(|index| step(1 << (index / 16), index % 16))
}

fn then(first: &Steps, second: &Steps) -> Steps {
    first.map(|places| (0..64).filter(|index| places >> index & 1 == 1).fold(0, |all, index| all | second[index]))
}

fn either(first: &Steps, second: &Steps) -> Steps {
    std::array::from_fn(|index| first[index] | second[index])
}

fn steps(hir: &Hir, has_dead_branch: &mut bool) -> Steps {
    let stay = each_place(place);
    match hir.kind() {
        HirKind::Empty => stay,
        HirKind::Literal(literal) => {
            let ends = [literal.0[0], literal.0[literal.0.len() - 1]];
            let [first, last] = ends.map(|byte| sort_of(char::from(byte)));
            each_place(|_, next| if next & first == 0 { 0 } else { place(last, ANY) })
        }
        HirKind::Class(class) => {
            let sorts = sorts_in(class);
            let taken = |next: usize| [NEWLINE, WORD, OTHER].into_iter().filter(move |sort| sort & sorts & next != 0);
            each_place(|_, next| taken(next).fold(0, |all, sort| all | place(sort, ANY)))
        }
        HirKind::Look(look) => each_place(|before, next| place(before, next & allowed_after(*look, before))),
        HirKind::Capture(capture) => steps(&capture.sub, has_dead_branch),
        HirKind::Concat(parts) => parts.iter().fold(stay, |so_far, part| then(&so_far, &steps(part, has_dead_branch))),
        HirKind::Alternation(branches) => branches.iter().fold([0; 64], |so_far, branch| {
            let own = steps(branch, has_dead_branch);
            *has_dead_branch |= leads_nowhere(&own);
            either(&so_far, &own)
        }),
        // Any count is taken to be possible from the least on, which can only let more through.
        HirKind::Repetition(repetition) => {
            let once = steps(&repetition.sub, has_dead_branch);
            let any_count = (0..6).fold(either(&stay, &once), |so_far, _| then(&so_far, &so_far));
            (0..repetition.min.min(2)).fold(any_count, |so_far, _| then(&once, &so_far))
        }
    }
}

/// The sorts that may follow, if `look` is to hold after the sort `before`.
fn allowed_after(look: Look, before: usize) -> usize {
    let only_if = |holds: bool| if holds { ANY } else { 0 };
    match look {
        Look::Start => only_if(before == EDGE),
        Look::StartLF => only_if(before == EDGE || before == NEWLINE),
        Look::End => EDGE,
        Look::EndLF => EDGE | NEWLINE,
        Look::WordAscii | Look::WordAsciiNegate if (before == WORD) == (look == Look::WordAscii) => ANY & !WORD,
        Look::WordAscii | Look::WordAsciiNegate => WORD,
        _ => ANY,
    }
}

fn sort_of(character: char) -> usize {
    match character {
        '\n' => NEWLINE,
        _ if character.is_ascii_alphanumeric() || character == '_' => WORD,
        _ => OTHER,
    }
}

fn sorts_in(class: &Class) -> usize {
    // All past ASCII are of one sort, and any range that reaches them does so within this many.
    let members = ranges(class).into_iter().flat_map(|range| range.take(129));
    members.fold(0, |sorts, character| sorts | sort_of(character))
}

pub(super) fn ranges(class: &Class) -> Vec<RangeInclusive<char>> {
    match class {
        Class::Unicode(class) => class.iter().map(|range| range.start()..=range.end()).collect(),
        Class::Bytes(class) => class.iter().map(|range| char::from(range.start())..=char::from(range.end())).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::Reach;
    use crate::pattern::Pattern;

    #[test]
    fn a_pattern_that_can_match_is_never_said_to_match_nothing() {
        let dead = [
            r"$500",
            r"a^b",
            r"(?m)$5",
            r"\b\B",
            r"a\bb",
            r"refund of $\d+",
            r"[^\s\S]",
            r"(a$){2}",
            r" \b\$5",
            r"\Aa\Ab",
        ];
        let live = [
            r"\$500",
            r"^$",
            r"$^",
            r"(?m)a$\n^b",
            r"\bno\b",
            r"$\d*",
            r"a\b.",
            r"(^a|b)+$",
            r"(?i)^é\B$",
            r"[$]5$",
            r"\bno\b.*\bway\b",
        ];
        for source in dead {
            assert_eq!(Pattern::new(source).unwrap().reach, Reach::Nothing, "{source}");
        }
        for source in live {
            let pattern = Pattern::new(source).unwrap();
            assert_eq!((pattern.reach, pattern.example().is_some()), (Reach::Whole, true), "{source}");
        }
        assert_eq!(Pattern::new("free|$500").unwrap().reach, Reach::DeadBranch);
    }
}
