//! Pins notes that were typed by hand.

use tg_git::Repo;
use tg_policy::{RepoPath, Subject};

use crate::draft::{Draft, Renewal};
use crate::pitfalls::{self, Pitfall};
use tg_gate::conclude::fact::Fact;
use tg_gate::conclude::verdict::Finding;
use tg_gate::execute::proof::Proved;
use tg_gate::{Error, Result};

/// What a command pinned, and the files that it wrote or removed.
#[derive(Default)]
pub struct Pinned {
    pub proofs: Vec<Proved>,
    pub written: Vec<RepoPath>,
    pub pitfalls: Vec<Pitfall>,
    /// Changes to pinned notes, which only an approval can pin.
    pub unapproved: Vec<Finding>,
}

/// Pins the notes that no parent commit has yet: those named, or else all that need it.
pub fn pin(repo: &Repo, named: &[Subject], broken_at: Option<&str>) -> Result<Pinned> {
    let mut draft = Draft::open(repo)?;
    draft.require_known(named)?;
    if !draft.has_files() {
        return Err(Error::NoNotes);
    }
    let mut pinned = Pinned::default();
    for subject in draft.subjects() {
        let is_named = named.contains(&subject);
        let mismatch = draft.mismatch(&subject)?;
        if draft.is_committed(&subject) {
            if is_named && broken_at.is_some() {
                return Err(Error::AlreadyPinned(subject.to_string()));
            }
            let change = match mismatch {
                Some(mismatch) => Some((mismatch.files(), Fact::PinMismatch(mismatch))),
                None => draft.strands_a_parent(&subject).then(|| (Vec::new(), Fact::SidesDiffer)),
            };
            let change = change.filter(|_| is_named || named.is_empty());
            pinned.unapproved.extend(change.map(|(files, fact)| Finding::new(subject, fact, files)));
        } else if is_named
            || subject == Subject::Settings
            || (named.is_empty() && (mismatch.is_some() || broken_at.is_some()))
        {
            pinned.proofs.extend(draft.pin(&subject, Renewal { broken_at, keeps_cases: false })?);
            pinned.pitfalls.extend(pitfalls::of(&draft, &subject)?);
        }
    }
    if pinned.unapproved.is_empty() || named.is_empty() {
        pinned.written = draft.save()?;
    }
    Ok(pinned)
}

#[cfg(test)]
mod tests {
    use tg_base::scratch::{in_a_repository, sh};

    use super::*;
    use crate::samples::{fix, protected, repo};

    /// The notes that were proven, those that need approval, and whether anything was written.
    fn pinned(named: &[&str], broken_at: Option<&str>) -> (String, String, bool) {
        let named: Vec<Subject> = named.iter().map(|id| (*id).into()).collect();
        let pinned = pin(&repo(), &named, broken_at).unwrap();
        let unapproved = pinned.unapproved.iter().map(|finding| finding.subject.to_string()).collect();
        (pinned.proofs.into_iter().map(|proved| proved.id).collect(), unapproved, !pinned.written.is_empty())
    }

    #[test]
    fn what_is_named_is_pinned_or_else_all_that_needs_it() {
        in_a_repository(|| {
            protected(&["a"]);
            for id in ["b", "c"] {
                fix(id);
            }
            let typed = ["b", "c"].map(|id| {
                let files = format!("protects = ['{id}/code']\ntests = ['tests/{id}.sh']\nrun = 'sh tests/{id}.sh'");
                format!("## {id}\n```toml\ninvariant = 'i'\nreason = 'r'\n{files}\n```\n")
            });
            std::fs::write("SECURITY_NOTES.md", sh("cat SECURITY_NOTES.md") + "\n" + &typed.concat()).unwrap();
            sh("echo >>tests/a.sh");
            assert_eq!(pinned(&["a", "b"], None), ("b".into(), "a".into(), false));
            assert_eq!(pinned(&["b"], None), ("b".into(), String::new(), true));
            assert_eq!(pinned(&[], None), ("c".into(), "a".into(), true));
            assert_eq!(pinned(&[], None), (String::new(), "a".into(), false));
            assert_eq!(pinned(&[], Some("HEAD~3")).0, "bc");
            assert!(matches!(pin(&repo(), &["a".into()], Some("HEAD~")), Err(Error::AlreadyPinned(_))));
        });
    }
}
