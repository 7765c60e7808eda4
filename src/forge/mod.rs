//! Reads the reviews of the pull request that a CI job is about. Nothing else here uses the network.

mod api;
mod github;
mod gitlab;

use tg_base::env;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Service {
    Github,
    Gitlab,
}

/// An approval that its giver has not taken back.
pub struct Review {
    pub login: String,
    /// The name or the number by which the forge looks this person up.
    account: String,
    pub text: String,
    pub is_of_the_head: bool,
    pub is_by_the_author: bool,
}

impl Service {
    /// `head` is the commit that the job judges. A job that is about no pull request has no reviews.
    pub fn reviews(self, head: &str) -> Result<Vec<Review>> {
        match self {
            Self::Github => github::reviews(head),
            Self::Gitlab => gitlab::reviews(head),
        }
    }

    /// Whether the reviewer may push to the repository. On a public one, anyone can give an approval.
    pub fn can_write(self, review: &Review) -> Result<bool> {
        match self {
            Self::Github => github::can_write(&review.account),
            Self::Gitlab => gitlab::can_write(&review.account),
        }
    }
}

fn variable(name: &str) -> Result<String> {
    env::text(name).ok_or_else(|| {
        Error::usage(format!("{name} is not set"))
            .hint("this command is for the job that `tracer-guard install --ci` writes")
    })
}
