//! Looks for a guard in the rest of the change: in a helper, in a caller, or in another file.

use std::collections::BTreeSet;
use std::mem::{Discriminant, discriminant};

use bstr::ByteSlice;
use tg_lang::{ChangedFile, SourceFile, split_name};

use super::body::{self, Body};
use super::clause::{Clause, Test, clauses};
use super::pair::Pair;
use super::vocabulary::{Check, Names};

/// At most this many helpers and callers are read in each file.
const MAX_RELATED: usize = 16;

/// How to recognise a guard in another function, where its values may have other names.
#[derive(Default)]
pub struct Signature {
    /// Its text, if that is particular enough to recognise it anywhere.
    text: Option<String>,
    names: Option<&'static Names>,
    test: Option<Discriminant<Test>>,
}

impl Signature {
    pub fn of_name(name: &str, names: &'static Names) -> Self {
        Self { text: (name.len() > 3).then(|| name.to_owned()), names: Some(names), test: None }
    }

    pub fn of_clause(pair: &Pair<'_>, clause: &Clause, check: Option<&'static Check>) -> Self {
        let mut text = (clause.span.len() > 2).then(|| pair.old.tokens.quote(&clause.span));
        let mut names = None;
        if let Some(check) = check {
            let mut own = pair.old.tokens[clause.span.clone()].iter().map(|token| token.text);
            text = own.find(|name| check.names.has(name) || check.tested.has(name)).map(str::to_owned).or(text);
            names = Some(&check.names);
        }
        Self { text, names, test: Some(discriminant(&clause.test)) }
    }

    /// For the clearing of a pointer, which is known by an assignment of null.
    pub fn of_assignment() -> Self {
        Self::default()
    }

    fn count_in(&self, body: &Body<'_>) -> usize {
        let is_named = |name: &str| self.names.is_some_and(|names| names.has(name));
        let named = body.tokens.iter().filter(|token| token.is_name() && is_named(token.text)).count();
        match self.test {
            Some(test) => named + clauses(body).iter().filter(|clause| discriminant(&clause.test) == test).count(),
            None if self.names.is_some() => named,
            None => body.tokens.windows(2).filter(|two| two[0].text == "=" && two[1].is_null()).count(),
        }
    }

    pub fn is_elsewhere(&self, pair: &Pair<'_>, edit: &ChangedFile, others: &[ChangedFile]) -> bool {
        let others =
            others.iter().filter(|other| other.path != edit.path && other.language.family() == edit.language.family());
        let tokens = &pair.new.tokens;
        let called = (0..tokens.len()).filter(|at| tokens.is_call(*at));
        let called: BTreeSet<&str> = called.map(|at| tokens[at].text).collect();
        let arrived: BTreeSet<&str> = pair.arrived_names.iter().map(|at| tokens[*at].text).collect();
        std::iter::once(edit).chain(others).any(|file| {
            let own = (file.path == edit.path).then_some(pair.name);
            self.is_copied_to(file, own) || self.is_in_helper_or_caller(file, pair, own, &called, &arrived)
        })
    }

    /// Whether the rest of a file holds its very text more often than before.
    fn is_copied_to(&self, file: &ChangedFile, own: Option<&str>) -> bool {
        let Some(text) = self.text.as_ref().filter(|text| file.new.bytes.contains_str(text)) else { return false };
        let count = |side: &SourceFile| -> usize {
            let rest = body::stretches(side).into_iter().filter(|(_, name)| Some(*name) != own);
            let lines = rest.flat_map(|(bytes, _)| side.bytes[bytes].lines()).map(<[u8]>::trim_ascii_start);
            let is_code = |line: &&[u8]| !["//", "# ", "/*", "* "].iter().any(|mark| line.starts_with_str(mark));
            lines.filter(is_code).map(|line| line.find_iter(text).count()).sum()
        };
        count(&file.new) > count(&file.old)
    }

    /// Whether a helper that is newly called has such a guard, or a helper or a caller gained one.
    fn is_in_helper_or_caller(
        &self,
        file: &ChangedFile,
        pair: &Pair<'_>,
        own: Option<&str>,
        called: &BTreeSet<&str>,
        arrived: &BTreeSet<&str>,
    ) -> bool {
        let calls: Vec<usize> = file.new.bytes.find_iter(&format!("{}(", split_name(pair.name).1)).collect();
        let related = file.new.definitions().iter().filter(|found| {
            let name = split_name(&found.name).1;
            let calls_or_is_called = || {
                called.contains(name)
                    || calls
                        .get(calls.partition_point(|at| *at < found.bytes.start))
                        .is_some_and(|at| *at < found.bytes.end)
            };
            Some(found.name.as_str()) != own
                && (arrived.contains(name) || (file.changed.contains(&found.name) && calls_or_is_called()))
        });
        let related: BTreeSet<&str> = related.take(MAX_RELATED).map(|found| found.name.as_str()).collect();
        if related.is_empty() {
            return false;
        }
        let old = body::read(&file.old, |name| related.contains(name));
        body::read(&file.new, |name| related.contains(name)).iter().any(|(name, body)| {
            let before = old.get(name).filter(|_| !arrived.contains(split_name(name).1));
            self.count_in(body) > before.map_or(0, |before| self.count_in(before))
        })
    }
}
