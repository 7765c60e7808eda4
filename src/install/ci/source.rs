//! The repository from which a job gets tracer-guard.

use std::str::FromStr;

/// No forge allows this name, so no one can take it and have their code run.
const UNKNOWN: &str = "https://github.com/set--this--with--from/tracer-guard";

#[derive(Clone)]
pub struct Source {
    pub url: String,
    /// A tag, branch or commit.
    pub revision: String,
}

impl Source {
    pub fn is_known(&self) -> bool {
        self.url != UNKNOWN
    }

    /// `OWNER/NAME`, if it is on GitHub.
    pub fn on_github(&self) -> Option<&str> {
        self.url.strip_prefix("https://github.com/").map(|path| path.trim_end_matches(".git"))
    }
}

/// The release workflow tells the binary where it comes from.
impl Default for Source {
    fn default() -> Self {
        let url = option_env!("TRACER_GUARD_SOURCE").unwrap_or(UNKNOWN);
        Self { url: url.into(), revision: format!("v{}", env!("CARGO_PKG_VERSION")) }
    }
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let typed = typed.trim().replace("git@github.com:", "https://github.com/");
        // An `@` before the path belongs to a login.
        let path_at = typed.find("://").map_or(0, |at| at + 3);
        let path_at = path_at + typed[path_at..].find('/').unwrap_or(0);
        let (url, revision) = match typed[path_at..].split_once('@') {
            Some((path, revision)) => (&typed[..path_at + path.len()], revision.to_owned()),
            None => (typed.as_str(), Self::default().revision),
        };
        // Both go into YAML and into `sh` as they are.
        let is_plain = |text: &str| {
            !text.is_empty()
                && !text.starts_with('-')
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-./:@_~".contains(c))
        };
        let url = url.trim_end_matches('/');
        if !is_plain(url) || !is_plain(&revision) || !(url.contains(':') || url.starts_with('/')) {
            return Err(
                "give a git URL such as https://github.com/OWNER/tracer-guard, with @TAG at its end if you like",
            );
        }
        Ok(Self { url: url.into(), revision })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_revision_follows_the_path() {
        let version = Source::default().revision;
        for (typed, expected) in [
            ("git@github.com:o/r.git@main", Some(("https://github.com/o/r.git", "main"))),
            ("ssh://git@host/r/", Some(("ssh://git@host/r", &*version))),
            ("https://host/r@fix/it", Some(("https://host/r", "fix/it"))),
            ("o/r", None),
            ("https://host/$(id)", None),
            ("https://host/r@-x", None),
        ] {
            let found = typed.parse::<Source>().ok();
            assert_eq!(found.as_ref().map(|it| (&*it.url, &*it.revision)), expected, "{typed}");
        }
    }
}
