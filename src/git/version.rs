//! The oldest git that will do.

use std::path::Path;

use bstr::ByteSlice;

use super::Git;
use crate::error::{Error, Result};

/// The first to have `git add --sparse`.
const OLDEST: [u32; 2] = [2, 34];

/// Costs a process, so a hook asks only after git has failed.
pub fn require_version() -> Result<()> {
    let answer = Git::new(Path::new("."), true).arg("version").output()?.stdout;
    let answer = answer.trim().to_str_lossy();
    match parse(&answer) {
        Some(found) if found < OLDEST => Err(Error::inconclusive(format!(
            "this needs git {}.{} or later, and PATH has {answer}",
            OLDEST[0], OLDEST[1]
        ))
        .hint("upgrade git")),
        _ => Ok(()),
    }
}

fn parse(answer: &str) -> Option<[u32; 2]> {
    let mut numbers = answer.strip_prefix("git version ")?.split('.').map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_vendor_adds_is_passed_over() {
        assert_eq!(parse("git version 2.39.3 (Apple Git-146)"), Some([2, 39]));
        assert_eq!(parse("git version 2.9.1.windows.1"), Some([2, 9]));
        assert_eq!(parse("git version 3.0.0-rc1"), Some([3, 0]));
        assert_eq!(parse("something else"), None);
    }
}
