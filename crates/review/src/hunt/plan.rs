//! `hunt plan`: follows the changed symbols through their callers to the entry points.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tg_git::Repo;
use tg_lang::{FILE, MODULE, is_test_file};
use tg_policy::{RepoPath, sha256};

use crate::callers::Finder;
use crate::error::Result;
use crate::model::{Caller, Symbol, key};
use crate::plan::{add_callers, changed_code};
use crate::store::{Store, Stored};

const MAX_DEPTH: usize = 8;
const MAX_SYMBOLS: usize = 400;

pub type Hunt = Store<HuntPlan>;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct HuntPlan {
    /// The hunt's id.
    pub hunt: String,
    /// The tree ids of the base and of the candidate.
    pub base: String,
    pub tree: String,
    /// Whether the candidate was the work tree.
    pub of_work_tree: bool,
    pub symbols: Vec<Symbol>,
    pub entry_points: Vec<EntryPoint>,
    pub open_questions: Vec<String>,
}

/// A symbol that reaches changed code, and that nothing outside the tests is seen to call.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EntryPoint {
    #[schemars(with = "String")]
    pub path: RepoPath,
    pub name: String,
    /// A shortest chain of calls from here to a changed symbol, each as `path::name`.
    pub chain: Vec<String>,
    /// Whether a call in the chain matches by name only.
    pub guess: bool,
}

impl Stored for HuntPlan {
    const COMMAND: &str = "hunt";

    fn id(&self) -> &str {
        &self.hunt
    }
}

pub fn plan(repo: &Repo, base: &str, head: Option<&str>) -> Result<Hunt> {
    repo.require_head()?;
    let (base, tree) = (repo.named_tree(base)?, head.map_or_else(|| repo.work_tree(), |rev| repo.named_tree(rev))?);
    let mut symbols = changed_code(repo, base, tree)?;
    let mut finder = Finder::new(repo, tree);
    add_callers(&mut finder, &mut symbols)?;
    let (entry_points, is_cut) = entry_points(&mut finder, &symbols)?;
    let cut = format!(
        "callers were followed for {MAX_DEPTH} calls and {MAX_SYMBOLS} symbols; some entry points lie further out"
    );
    let plan = HuntPlan {
        hunt: sha256(format!("{base} {tree}"))[..12].to_owned(),
        base: base.to_string(),
        tree: tree.to_string(),
        of_work_tree: head.is_none(),
        symbols,
        entry_points,
        open_questions: Vec::from_iter(is_cut.then_some(cut)),
    };
    Hunt::begin(repo, plan)
}

/// Breadth first. Also says whether a limit cut the search short.
fn entry_points(finder: &mut Finder<'_>, symbols: &[Symbol]) -> Result<(Vec<EntryPoint>, bool)> {
    let start = |symbol: &Symbol| EntryPoint {
        path: symbol.path.clone(),
        name: symbol.name.clone(),
        chain: vec![symbol.key()],
        guess: false,
    };
    let mut frontier: Vec<EntryPoint> =
        symbols.iter().filter(|symbol| symbol.name != FILE && !is_test_file(&symbol.path)).map(start).collect();
    let mut seen: BTreeSet<String> = frontier.iter().map(|point| point.chain[0].clone()).collect();
    let (mut found, mut is_cut) = (Vec::new(), false);
    for depth in 0..=MAX_DEPTH {
        let (modules, called): (Vec<_>, Vec<_>) = frontier.into_iter().partition(|point| point.name == MODULE);
        found.extend(modules);
        let wanted: Vec<_> = called.iter().map(|point| (&point.path, point.name.as_str())).collect();
        let all_callers = finder.callers(&wanted)?;
        frontier = Vec::new();
        for (point, callers) in called.into_iter().zip(all_callers) {
            // Of several calls from one caller, a certain one is kept.
            let mut callers: Vec<Caller> = callers.into_iter().filter(|caller| !is_test_file(&caller.path)).collect();
            callers.sort_by_key(|caller| !caller.guess);
            let callers: BTreeMap<String, Caller> =
                callers.into_iter().map(|caller| (key(&caller.path, &caller.name), caller)).collect();
            let is_at_limit = depth == MAX_DEPTH || seen.len() >= MAX_SYMBOLS;
            is_cut |= is_at_limit && !callers.is_empty();
            if is_at_limit || callers.keys().all(|caller| point.chain.contains(caller)) {
                found.push(point);
                continue;
            }
            for (key, caller) in callers.into_iter().filter(|(key, _)| seen.insert(key.clone())) {
                let chain = std::iter::once(key).chain(point.chain.iter().cloned()).collect();
                frontier.push(EntryPoint {
                    path: caller.path,
                    name: caller.name,
                    chain,
                    guess: point.guess || caller.guess,
                });
            }
        }
    }
    Ok((found, is_cut))
}
