//! Why a change could not be checked or mended.

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    System(#[from] tg_base::Error),
    #[error(transparent)]
    Git(#[from] tg_git::Error),
    #[error(transparent)]
    Gate(#[from] tg_gate::Error),
    #[error(transparent)]
    Review(#[from] tg_review::Error),
    #[error("{file}: {fault}")]
    BadRuleFile { file: String, fault: String },
    #[error("there are {found} findings, and one patch is asked to mend at most {most}")]
    TooManyFindings { found: usize, most: usize },
    #[error(transparent)]
    NoAnswer(tg_review::NoAnswer),
}
