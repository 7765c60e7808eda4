//! The memory: this project's verified repairs, and the built-in standards.

pub mod deposit;
mod entry;
mod index;
mod standards;
mod terms;
mod undone;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use tg_git::Repo;
use tg_policy::MEMORY_DIR;

pub use self::entry::Damaged;
use self::entry::MemoryEntry;
use self::standards::STANDARDS;
use crate::error::Result;

/// A kind of flaw is as likely as its best few repairs are alike, since one alone may match by chance.
const VOTERS: usize = 3;

pub struct Query<'a> {
    pub text: &'a str,
    /// Repairs and standards of these kinds come first.
    pub cwes: &'a [String],
    /// Whether the text is code. Of an unknown flaw, the best repair of each kind then comes first.
    pub is_code: bool,
    /// How many repairs, and how many standards.
    pub most: usize,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Hit")]
pub struct Recollection {
    /// `repair` or `standard`.
    pub kind: &'static str,
    /// A repair's file, or a standard's CWE id.
    pub id: String,
    pub cwe: Option<String>,
    pub title: String,
    pub text: String,
    pub score: f32,
}

#[derive(Serialize, JsonSchema)]
pub struct Recalled {
    /// The project's repairs first, then the standards.
    pub results: Vec<Recollection>,
    /// Entries that cannot be read, and were skipped.
    pub damaged: Vec<Damaged>,
}

pub fn recall(repo: &Repo, query: &Query<'_>) -> Result<Recalled> {
    let wanted = terms::of(query.text);
    let cache = index::Cache::read(repo);
    let (mut indexed, mut damaged) = cache.entries(repo)?;
    let (stored, undone) = (indexed.len(), undone::entries(repo));
    indexed.extend(undone.iter().map(|(path, entry)| index::Indexed::of(path, entry, [0; 24])));
    let mut results = Vec::new();
    let scores = terms::scores(&wanted, &indexed.iter().map(|entry| &*entry.terms).collect::<Vec<_>>());
    for best in ranked(query, &scores, |at| &indexed[at].cwe) {
        let from_a_note = best.checked_sub(stored).map(|at| undone[at].clone());
        let id =
            from_a_note.as_ref().map_or_else(|| format!("{MEMORY_DIR}/{}", indexed[best].file), |(id, _)| id.clone());
        match from_a_note.map_or_else(|| MemoryEntry::read(&repo.root.join(&id)), |(_, entry)| Ok(entry)) {
            Ok(MemoryEntry { cwe, invariant, flaw, verified_by, patch, .. }) => {
                let text = format!("Flaw: {flaw}\nVerified by: {verified_by}\n{patch}");
                results.push(Recollection { kind: "repair", id, cwe, title: invariant, text, score: scores[best] });
            }
            Err(problem) => damaged.push(Damaged { file: id, problem }),
        }
    }
    let pages: Vec<_> = STANDARDS.iter().map(|(cwe, page)| terms::of(&format!("{cwe} {page}"))).collect();
    let scores = terms::scores(&wanted, &pages.iter().map(Vec::as_slice).collect::<Vec<_>>());
    let best = ranked(query, &scores, |at| STANDARDS[at].0);
    // Of the standards, one that fits is worth more than three that share a word.
    let is_named = |at: &usize| query.cwes.iter().any(|cwe| cwe == STANDARDS[*at].0);
    let fits = |at: &&usize| is_named(at) || (!best.iter().any(is_named) && scores[**at] * 2.0 > scores[best[0]]);
    for at in best.iter().filter(fits) {
        let (cwe, page) = STANDARDS[*at];
        let (title, text) = page.trim_start_matches("# ").split_once('\n').unwrap_or_default();
        results.push(Recollection {
            kind: "standard",
            id: cwe.into(),
            cwe: Some(cwe.into()),
            title: title.trim().into(),
            text: text.trim().into(),
            score: scores[*at],
        });
    }
    Ok(Recalled { results, damaged })
}

/// The positions of the best documents.
fn ranked<'a>(query: &Query<'_>, scores: &[f32], cwe_of: impl Fn(usize) -> &'a str) -> Vec<usize> {
    let is_named = |at: usize| query.cwes.iter().any(|cwe| cwe == cwe_of(at));
    let mut order: Vec<usize> = (0..scores.len()).filter(|at| scores[*at] > 0.0 || is_named(*at)).collect();
    order.sort_by(|a, b| is_named(*b).cmp(&is_named(*a)).then(scores[*b].total_cmp(&scores[*a])));
    if query.is_code {
        let mut kinds: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for &at in order.iter().filter(|at| !cwe_of(**at).is_empty()) {
            kinds.entry(cwe_of(at)).or_default().push(at);
        }
        let kind = |at: usize| kinds.get(cwe_of(at));
        let votes = |at: usize| kind(at).map_or(scores[at], |all| all.iter().take(VOTERS).map(|at| scores[*at]).sum());
        let (mut first, repeats): (Vec<usize>, Vec<usize>) =
            order.iter().partition(|at| kind(**at).is_none_or(|all| all[0] == **at));
        first.sort_by(|a, b| is_named(*b).cmp(&is_named(*a)).then(votes(*b).total_cmp(&votes(*a))));
        order = [first, repeats].concat();
    }
    order.truncate(query.most);
    order
}
