//! The regression hunt: what else did a patch change? A finding needs a live proof.

mod model;
mod plan;
mod record;
mod replay;
mod run;

pub use self::model::{Assessment, HuntCandidate, HuntFinding, Opinion, RegressionKind, Replay, ReplayOutcome};
pub use self::plan::{Hunt, HuntPlan, plan};
pub use self::record::{HuntSummary, record};
pub use self::run::{Candidates, run};
