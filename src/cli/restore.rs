use serde_json::json;
use tg_gate::restore::on_request;
use tg_policy::Subject;

use super::output::Format;
use crate::error::{Exit, Result};
use crate::report::refusal;

/// Put back an invariant's protected files, tests, note and pins, after saving your versions
#[derive(clap::Args)]
pub struct Args {
    /// The invariants [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<Subject>,
    /// Take the versions from this commit [default: HEAD]
    #[arg(long, value_name = "REV")]
    from: Option<String>,
}

impl Args {
    pub fn run(self, format: Format) -> Result<Exit> {
        let restored = on_request(&super::work_tree()?, &self.ids, self.from.as_deref())?;
        let lines = if restored.files.is_empty() {
            vec!["nothing differs, so nothing was restored".into()]
        } else {
            refusal::restored(&restored)
        };
        format.print(json!(restored), &lines)?;
        Ok(Exit::Ok)
    }
}
