//! Test reports in a few characters.

use tg_run::{Case, Cases, Status};

/// Each word is a case: `+` passed, `-` failed, `~` was skipped, `!` did not load.
pub fn cases(words: &str) -> Cases {
    let mut cases = Cases::default();
    for (sign, name) in words.split_whitespace().map(|word| word.split_at(1)) {
        let status = match sign {
            "+" => Status::Passed,
            "-" => Status::Failed,
            "~" => Status::Skipped,
            _ => Status::Unloadable,
        };
        let case = cases.0.entry(name.to_owned()).or_insert(Case { status, detail: String::new(), passes: 0 });
        (case.status, case.passes) = (case.status.max(status), case.passes + usize::from(status == Status::Passed));
    }
    cases
}
