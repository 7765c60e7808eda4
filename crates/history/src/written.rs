//! The lines that past security fixes wrote, kept in the git folder so that each edit can be set against them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};
use tg_base::{Context, files, parallel};
use tg_gate::Result;
use tg_git::{Oid, Repo, short};
use tg_policy::RepoPath;
use tg_syntax::Language;

use crate::find::{Graph, PastFix, Wanted, find};
use crate::fix::{is_product, read};

/// A history of up to this many commits is searched again whenever HEAD moves, and a longer one once a day.
const SHORT_HISTORY: usize = 500;
const FRESH: Duration = Duration::from_hours(24);
/// A longer history takes seconds to search, so only `audit` does it.
const MAX_SEARCHED: usize = 10_000;
/// A commit that writes more is no small fix, and says little of any one line.
const MAX_FILES: usize = 20;
const MAX_LINES: usize = 200;
/// In bytes, without white space. A shorter line could be anyone's; a long one is known in any file.
const SHORT_LINE: usize = 12;
const LONG_LINE: usize = 40;
const NOT_CODE: [&str; 8] = ["//", "/*", "* ", "#", "import ", "from ", "use ", "\"\"\""];

#[derive(Default, Serialize, Deserialize)]
pub struct Written {
    head: String,
    commits: usize,
    fixes: Vec<WrittenFix>,
}

#[derive(Serialize, Deserialize)]
pub struct WrittenFix {
    pub commit: String,
    pub subject: String,
    pub day: String,
    pub advisories: Vec<String>,
    /// By the file's name, which outlasts a move.
    lines: BTreeMap<String, BTreeSet<String>>,
}

fn squeezed(text: &[u8]) -> String {
    text.to_str_lossy().split_whitespace().collect::<String>().replace('\'', "\"")
}

fn place(repo: &Repo) -> PathBuf {
    repo.state_dir().join("written.json")
}

impl WrittenFix {
    fn of(repo: &Repo, fix: &PastFix) -> Result<Self> {
        let mut lines: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for &step in &fix.steps {
            let mut changes = repo.diff(repo.tree_of(repo.first_parent(step)?)?, repo.tree_of(Some(step))?)?;
            changes.retain(|change| is_product(&change.path) && Language::of(&change.path).is_some());
            for change in changes.iter().filter(|_| changes.len() <= MAX_FILES) {
                let before: BTreeSet<String> = read(repo, change.old)?.lines().map(squeezed).collect();
                let after = read(repo, change.new)?;
                let code = after.lines().filter(|line| !NOT_CODE.iter().any(|mark| line.trim().starts_with_str(mark)));
                let is_prose = |line: &String| !line.contains(['(', '=', '[', '<', '>', '{', ';', '"', '@']);
                let new = code.map(squeezed).filter(|line| line.len() >= SHORT_LINE && !is_prose(line));
                let new: Vec<String> = new.filter(|line| !before.contains(line)).collect();
                if new.len() <= MAX_LINES {
                    lines.entry(change.path.name().to_str_lossy().into()).or_default().extend(new);
                }
            }
        }
        let PastFix { commit, subject, day, advisories, .. } = fix.clone();
        Ok(Self { commit: short(commit), subject, day, advisories, lines })
    }
}

impl Written {
    /// Keeps the lines of all the fixes in `graph`.
    pub fn store(repo: &Repo, graph: &Graph, fixes: &[PastFix]) -> Result<Self> {
        let fixes = parallel::map(fixes, |fix| WrittenFix::of(repo, fix)).into_iter().collect::<Result<_>>()?;
        Self { head: graph[0].id.to_string(), commits: graph.len(), fixes }.saved(repo)
    }

    fn saved(self, repo: &Repo) -> Result<Self> {
        // Where the git folder is read-only, the search is only repeated.
        files::write(&place(repo), &serde_json::to_vec(&self).cannot("store the lines of past fixes")?).ok();
        Ok(self)
    }

    pub fn load(repo: &Repo, head: Oid) -> Result<Self> {
        let kept = files::read(&place(repo))?.and_then(|bytes| serde_json::from_slice::<Self>(&bytes).ok());
        let is_recent = || files::age(&place(repo)).is_some_and(|age| age < FRESH);
        match kept {
            Some(kept)
                if kept.head.parse::<Oid>().is_ok_and(|id| id == head)
                    || (kept.commits > SHORT_HISTORY && is_recent()) =>
            {
                Ok(kept)
            }
            _ if repo.has_more_commits(head, MAX_SEARCHED)? => {
                Self { head: head.to_string(), commits: MAX_SEARCHED, ..kept.unwrap_or_default() }.saved(repo)
            }
            _ => {
                let graph = Graph::of(repo)?;
                Self::store(repo, &graph, &find(repo, &graph, &Wanted::default())?.fixes)
            }
        }
    }

    /// Each fix with a line that `old` has once and none of `now` has, with the first such line.
    pub fn lost<'a>(&self, path: &RepoPath, old: &'a [u8], now: &[&[u8]]) -> Vec<(&WrittenFix, &'a [u8])> {
        let mut own: BTreeMap<String, Vec<(usize, &[u8])>> = BTreeMap::new();
        for (at, line) in old.lines().enumerate().filter(|_| !self.fixes.is_empty()) {
            own.entry(squeezed(line)).or_default().push((at, line.trim()));
        }
        let now = std::cell::LazyCell::new(|| now.iter().map(|text| squeezed(text)).collect::<String>());
        let lost = |fix: &WrittenFix| {
            let written = fix.lines.iter().flat_map(|(name, lines)| {
                lines.iter().filter(move |line| name.as_bytes() == path.name() || line.len() >= LONG_LINE)
            });
            let once = written.filter_map(|line| Some((line, own.get(line).filter(|places| places.len() == 1)?[0])));
            once.filter(|(line, _)| !now.contains(line.as_str())).map(|(_, place)| place).min()
        };
        self.fixes.iter().filter_map(|fix| Some((fix, lost(fix)?.1))).collect()
    }
}
