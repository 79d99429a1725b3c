//! What libtest's command line has, and `libtest-mimic`'s lacks.

use libtest_mimic::Arguments;

const WITH_A_VALUE: [&str; 6] = ["--skip", "--test-threads", "--logfile", "--color", "--format", "-Z"];

/// Takes `--name` out of `words`.
pub fn take_switch(words: &mut Vec<String>, name: &str) -> bool {
    words.extract_if(.., |word| word.strip_prefix("--") == Some(name)).count() > 0
}

/// Also gives the filters. The arguments hold one only if it is alone.
pub fn read(mut words: Vec<String>) -> (Arguments, Vec<String>) {
    let nocapture = take_switch(&mut words, "no-capture");
    let mut is_a_value = false;
    let is_filter = |word: &mut String| {
        !std::mem::replace(&mut is_a_value, WITH_A_VALUE.contains(&word.as_str())) && !word.starts_with('-')
    };
    let filters: Vec<String> = words.extract_if(1.., is_filter).collect();
    let mut arguments = Arguments::from_iter(words);
    arguments.nocapture |= nocapture;
    if let [only] = &filters[..] {
        arguments.filter = Some(only.clone());
    }
    (arguments, filters)
}

pub fn selects(filters: &[String], is_exact: bool, name: &str) -> bool {
    filters.iter().any(|filter| if is_exact { name == filter } else { name.contains(filter) })
}
