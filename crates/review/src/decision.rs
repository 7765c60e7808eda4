//! Decisions on hypotheses. One is stored only if its evidence is really in the source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tg_base::text::{clip, closest};
use tg_gate::log::now;
use tg_git::{Repo, parse_oid};
use tg_lang::{FILE, MODULE, Source, SourceFile};
use tg_policy::RepoPath;

use super::model::key;
use super::probe::{PROBES, Probe};
use super::secrets::masked;
use super::store::{Review, Ruling};
use crate::error::{Error, Instead, Result};

const DECISIONS: &str = "decisions.jsonl";
/// A shorter quote, such as one bracket, is in every file and shows nothing.
const MIN_QUOTE_CHARS: usize = 3;

/// One hypothesis about the code, checked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "struct Decision")]
#[schemars(rename = "Decision")]
pub struct ReviewDecision {
    /// What the code must be able to assume in order to be safe, such as a claim of the agent.
    pub hypothesis: String,
    /// The symbol that relies on it, as `path::name`.
    pub function: String,
    /// Where untrusted input comes in.
    #[serde(default)]
    pub input_boundary: String,
    /// What goes wrong if the hypothesis is false.
    #[serde(default)]
    pub suspected_flaw: String,
    pub verdict: HypothesisVerdict,
    /// Required unless the verdict is `insufficient`.
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Each as `path::name`.
    #[serde(default)]
    pub callers_checked: Vec<String>,
    /// The id of the plan's claim that this is about.
    #[serde(default)]
    pub claim: Option<String>,
    /// The ids of probes that support it.
    #[serde(default)]
    pub probes: Vec<String>,
    /// The kind of weakness, such as CWE-347.
    #[serde(default)]
    pub cwe: Option<String>,
    #[serde(default)]
    pub open_questions: Vec<String>,
}

/// The verdict on the hypothesis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Finding")]
pub enum HypothesisVerdict {
    /// It holds.
    Confirmed,
    /// It does not hold, so the flaw is real.
    Refuted,
    /// The evidence shows neither.
    Insufficient,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// From the repository's root.
    pub path: String,
    /// The line on which the quote starts, from 1.
    pub line: usize,
    /// Copied exactly from the current source.
    pub quote: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Recorded {
    pub id: String,
    /// The tree that the evidence was checked in.
    pub tree: String,
    pub time: String,
    #[serde(flatten)]
    pub decision: ReviewDecision,
    /// A person's later word on it.
    pub person: Option<Ruling>,
}

impl HypothesisVerdict {
    pub fn name(self) -> &'static str {
        ["confirmed", "refuted", "insufficient"][self as usize]
    }
}

impl ReviewDecision {
    pub fn insufficient(function: String, hypothesis: String, why: String) -> Self {
        Self {
            hypothesis,
            function,
            input_boundary: String::new(),
            suspected_flaw: String::new(),
            verdict: HypothesisVerdict::Insufficient,
            evidence: Vec::new(),
            callers_checked: Vec::new(),
            claim: None,
            probes: Vec::new(),
            cwe: None,
            open_questions: vec![why],
        }
    }

    /// Checks it against the source, and returns it with its paths in their plain form.
    pub fn validated(mut self, review: &Review, source: Source<'_>) -> Result<Self> {
        if self.hypothesis.trim().is_empty() {
            return Err(Error::NoHypothesis);
        }
        self.function = resolve(review, source, &self.function)?;
        for caller in &mut self.callers_checked {
            *caller = resolve(review, source, caller)?;
        }
        if self.verdict != HypothesisVerdict::Insufficient && self.evidence.is_empty() {
            return Err(Error::NoEvidence(self.verdict.name()));
        }
        for evidence in &mut self.evidence {
            evidence.path = evidence.checked(source)?.lossy();
        }
        let is_planned =
            |id: &&String| review.plan.symbols.iter().flat_map(|symbol| &symbol.claims).any(|claim| claim.id == **id);
        if let Some(unknown) = self.claim.as_ref().filter(|id| !is_planned(id)) {
            return Err(Error::UnknownClaim(unknown.clone()));
        }
        let probes: Vec<Probe> = review.read(PROBES)?;
        if let Some(unknown) = self.probes.iter().find(|id| !probes.iter().any(|probe| probe.id == **id)) {
            return Err(Error::UnknownProbe(unknown.clone()));
        }
        self.cwe = self
            .cwe
            .filter(|cwe| !cwe.is_empty())
            .map(|cwe| tg_policy::cwe_id(&cwe))
            .transpose()
            .map_err(Error::BadValue)?;
        Ok(self)
    }
}

impl Recorded {
    /// The symbols that hold its evidence, as `path::name`. `None` unless each quote is still in the symbol
    /// that it was taken from: the same words in another function show nothing.
    pub fn evidence_in(&self, source: Source<'_>) -> Result<Option<Vec<String>>> {
        let then = Source { tree: parse_oid(self.tree.as_bytes())?, ..source };
        let mut symbols = Vec::new();
        for Evidence { path, line, quote } in &self.decision.evidence {
            let path = RepoPath::from(path.as_str());
            // Git may have pruned the old tree since.
            let Some((old, new)) = then.file(&path).ok().flatten().zip(source.file(&path)?) else { return Ok(None) };
            let name = old.symbol_at_line(*line);
            if !new.find(quote).into_iter().any(|line| new.symbol_at_line(line) == name) {
                return Ok(None);
            }
            symbols.push(key(&path, name));
        }
        Ok(Some(symbols))
    }
}

impl Evidence {
    fn checked(&self, source: Source<'_>) -> Result<RepoPath> {
        let Self { path: typed, line, quote } = self;
        let path = source.path(typed);
        let Some((path, file)) = path.clone().zip(path.map(|path| source.file(&path)).transpose()?.flatten()) else {
            return Err(Error::NotSource(typed.clone()));
        };
        if quote.trim().chars().count() < MIN_QUOTE_CHARS {
            return Err(Error::ShortQuote { path, line: *line });
        }
        let found = file.find(quote);
        if found.contains(line) {
            return Ok(path);
        }
        // This goes back to the reviewer.
        let shown = masked(&file.whole_text());
        let instead = match (found.is_empty(), shown.lines().nth(line.wrapping_sub(1))) {
            (false, _) => Instead::StartsOn(found),
            (true, Some(actual)) => Instead::LineIs(clip(actual.trim(), 300).into_owned()),
            (true, None) => Instead::EndsAt(file.whole_text().lines().count()),
        };
        Err(Error::Misquote { quote: clip(quote, 200).into_owned(), path, line: *line, instead })
    }
}

/// `path::name` in its plain form, if the plan or the source has such a symbol.
fn resolve(review: &Review, source: Source<'_>, typed: &str) -> Result<String> {
    let (path, name) = typed.trim().split_once("::").unwrap_or((typed.trim(), FILE));
    let (path, name) = (source.path(path).unwrap_or_default(), name.replace("::", "."));
    let file = source.file(&path)?;
    let planned = review.plan.symbols.iter().any(|symbol| symbol.path == path && symbol.name == name);
    let exists = file.as_ref().is_some_and(|file| {
        !file.has_outline() || name == MODULE || typed.ends_with(FILE) || file.definition(&name).is_some()
    });
    if planned || exists {
        return Ok(key(&path, &name));
    }
    let defined = file.iter().flat_map(SourceFile::definitions).map(|found| key(&path, &found.name));
    let known: Vec<String> = defined.chain(review.plan.symbols.iter().map(super::model::Symbol::key)).collect();
    let by_last_name = known.iter().find(|known| known.ends_with(&format!(".{name}"))).map(String::as_str);
    let near = by_last_name.or_else(|| closest(typed, known.iter().map(String::as_str)));
    Err(Error::UnknownSymbol { typed: typed.to_owned(), near: near.map(str::to_owned) })
}

/// Validates a decision against the work tree, and appends it to the review's log.
pub fn record(repo: &Repo, review: &Review, decision: ReviewDecision) -> Result<Recorded> {
    let source = Source { repo, tree: repo.work_tree()? };
    append(review, source, decision.validated(review, source)?)
}

pub(super) fn append(review: &Review, source: Source<'_>, decision: ReviewDecision) -> Result<Recorded> {
    let _lock = review.lock()?;
    let id = format!("d{}", review.read::<serde_json::Value>(DECISIONS)?.len() + 1);
    let recorded = Recorded { id, tree: source.tree.to_string(), time: now().to_string(), decision, person: None };
    review.append(DECISIONS, &recorded)?;
    Ok(recorded)
}

/// The decisions, each with a person's last word on it.
pub fn decisions(review: &Review) -> Result<Vec<Recorded>> {
    let mut rulings = review.rulings()?;
    let with_ruling = |recorded: Recorded| Recorded { person: rulings.remove(&recorded.id), ..recorded };
    Ok(review.read(DECISIONS)?.into_iter().map(with_ruling).collect())
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{commit, in_a_repository};

    use super::*;

    #[test]
    fn a_quote_must_stand_on_its_line_and_stay_in_its_function() {
        in_a_repository(|| {
            let versions = ["def a():\n    check()\n", "\n\ndef a():\n    check()\n", "def b():\n    check()\n"];
            let commits = versions.map(|text| commit(&[("x.py", text)]));
            let repo = Repo::discover().unwrap();
            let [first, lower, other] = commits.map(|rev| Source { repo: &repo, tree: repo.named_tree(&rev).unwrap() });
            let evidence = |line, quote: &str| Evidence { path: "x.py".into(), line, quote: quote.into() };
            assert!(evidence(2, "check()").checked(first).is_ok());
            assert!(matches!(evidence(2, "()").checked(first), Err(Error::ShortQuote { .. })));
            let misquote = evidence(1, "check()").checked(first);
            assert!(matches!(misquote, Err(Error::Misquote { instead: Instead::StartsOn(lines), .. }) if lines == [2]));

            let mut decision = ReviewDecision::insufficient("x.py::a".into(), "checked".into(), String::new());
            decision.evidence.push(evidence(2, "check()"));
            let recorded =
                Recorded { id: "d1".into(), tree: first.tree.to_string(), time: String::new(), decision, person: None };
            assert_eq!(
                [lower, other].map(|now| recorded.evidence_in(now).unwrap()),
                [Some(vec!["x.py::a".into()]), None]
            );
        });
    }
}
