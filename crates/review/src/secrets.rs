//! Masks secrets in what is sent to a reviewer. It knows the common shapes, not every secret.

use std::sync::LazyLock;

use regex::{Captures, Regex};

pub const MASK: &str = "[MASKED]";

/// In each, the one group is the secret.
const SHAPES: &[&str] = &[
    r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END |\z)",
    r"(?-u:\b)((?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_[A-Za-z0-9]{20,}|github_pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{16,}|xox[abprs]-[A-Za-z0-9-]{10,})",
    r"(?-u:\b)(sk-[A-Za-z0-9_-]{16,}|[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/]{10,}|AIza[A-Za-z0-9_-]{30,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
    r"(?-u:\b)(eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,})",
    r"://[^/\s:@]*:([^/\s@]{3,})@",
    r"(?i)(?:bearer|basic) ([A-Za-z0-9._~+/=-]{16,})",
    r#"(?i)(?:secret|passw(?:or)?d|token|api_?-?key|access_?key|private_?key|credential)[a-z_]*["']?\s*(?::\s*\w+\s*)?(?::=|=>|[:=])\s*[a-z]?["'`]([^"'`\s]{6,})["'`]"#,
    r#"(?:SECRET|PASSW(?:OR)?D|TOKEN|_KEY)[A-Z_]*=([^\s"'`$(]{6,})"#,
    r"(?im)^[\s\d+-]*[a-z_.-]*(?:secret|passw(?:or)?d|token|api_?-?key)[a-z_]*: +([A-Za-z0-9+/=_!@#%-]*\d[A-Za-z0-9+/=_!@#%-]{4,})$",
];

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| SHAPES.iter().filter_map(|shape| Regex::new(shape).ok()).collect());

/// Line breaks stay, so that line numbers do.
pub fn masked(text: &str) -> String {
    let hide = |found: &Captures<'_>| {
        let (whole, Some(secret)) = (found.get_match(), found.get(1)) else { return MASK.to_owned() };
        let (before, after) =
            (&whole.as_str()[..secret.start() - whole.start()], &whole.as_str()[secret.end() - whole.start()..]);
        format!("{before}{MASK}{}{after}", "\n".repeat(secret.as_str().matches('\n').count()))
    };
    PATTERNS.iter().fold(text.to_owned(), |text, pattern| pattern.replace_all(&text, hide).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_code_stays() {
        assert_eq!(PATTERNS.len(), SHAPES.len());
        let made_up = "x7".repeat(12);
        for form in [
            "ghp_@",
            "sk-@",
            "SECRET = b'@'",
            "\"api_key\": \"@\"",
            "DB_PASSWORD=@",
            "postgres://u:@@db/x",
            "Bearer @",
            "  password: @",
        ] {
            let text = form.replacen('@', &made_up, 1);
            assert!(!masked(&text).contains(&made_up), "{text}");
        }
        assert_eq!(masked("-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----").lines().count(), 3);
        for code in [
            "token = request.headers.get('X-Token')",
            "if password == stored:",
            "def check(token: str) -> bool:",
            "task-scheduler-for-the-long-run",
        ] {
            assert_eq!(masked(code), code);
        }
    }
}
