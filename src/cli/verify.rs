use tg_gate::verify::{Verified, Verify, verify};
use tg_gate::{Rules, Scope, Trust};
use tg_git::Repo;

use super::output::Format;
use crate::error::{Exit, Result};
use crate::report::{Place, ReportView};

/// For CI: judge a branch by its target's policy. Needs no install, and trusts no cache
#[derive(clap::Args)]
pub struct Args {
    /// The target branch, whose notes, pins and owners do the judging
    #[arg(long, value_name = "REV")]
    base: String,
    /// The branch to judge. If it lacks commits of the base, the merge of the two is judged
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,
    /// Judge only the Ith of N equal parts of the invariants, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(usize, usize)>,
    /// Count approvals that no owner signed; for teams whose code owners review the lock
    #[arg(long)]
    trust_unsigned: bool,
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or("write it as I/N with I from 1 to N, such as 2/4")
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let scope = self.shard.map_or(Scope::All, |(index, count)| Scope::Shard { index, count });
        let trust = if self.trust_unsigned { Trust::Unsigned } else { Trust::SignedOnly };
        let request = Verify { base: &self.base, head: &self.head, scope, trust };
        let (report, rules, fork) = match verify(&Repo::discover()?, &request)? {
            Verified::Judged(checked) => ((&checked.report).into(), checked.rules, checked.fork),
            Verified::Unjudged { base, head, fault } => {
                (ReportView::unjudged(base, head, fault), Rules::default(), base)
            }
        };
        super::check::print(&report, &rules, Place::History { intact: tg_git::short(fork) }, format)
    }
}
