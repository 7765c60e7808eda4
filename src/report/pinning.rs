//! What `protect`, `pin` and `approve` say besides the proofs.

use tg_base::text::{list, one_line, quote_visibly};
use tg_gate::pending::PolicyChange;
use tg_git::Repo;
use tg_notes::Pitfall;
use tg_policy::RepoPath;

pub fn warning(pitfall: &Pitfall) -> String {
    match pitfall {
        Pitfall::SharedFolder(glob) => format!(
            "`{glob}` takes in a shared folder: every file that is added or edited there will need approval. Name the \
             boundary tests one by one, or give them a folder of their own"
        ),
        Pitfall::TwinOf { path, other } => {
            format!("{path} also matches the `tests` of {other}, so adding it needs approval; move it elsewhere")
        }
        Pitfall::Bytecode(files) => {
            format!(
                "{} is pinned, but Python rewrites it; add __pycache__/ to .gitignore and run this again",
                list(files)
            )
        }
    }
}

/// What a person would approve, one line for each thing that changes.
pub fn summary(change: &PolicyChange) -> Vec<String> {
    let (id, old, new) = match change {
        PolicyChange::Settings => return vec!["the settings change".into()],
        PolicyChange::Retired(id) => return vec![format!("{id} is retired: nothing will guard it any more")],
        PolicyChange::Once => {
            let what = "the staged tree may be committed and pushed from this clone without being judged";
            return vec![format!("{what}; `verify` still judges it")];
        }
        PolicyChange::Repinned { id, old, new } => (id, old, new),
    };
    let mut lines = vec![format!("{id} is pinned anew")];
    if old.proof != new.proof {
        lines.push(format!("{id}: its proof goes from {} to {}", old.proof.name(), new.proof.name()));
    }
    if old.harness.is_some() && old.harness != new.harness {
        lines.push(format!("{id}: the files that steer its runner count as they are now"));
    }
    if old.differ_only_in_guard(new) {
        lines = vec![format!("{id}: the changed code becomes its guard")];
    }
    if old.kept != new.kept {
        let what = if old.has_kept_cases() || new.has_kept_cases() { "kept cases" } else { "expected outputs" };
        lines.push(format!("{id}: its {what} change"));
    }
    if old.canaries != new.canaries || old.undo != new.undo {
        let fate = if new.has_canary() { "replaced" } else { "removed, so a disarmed test will go unnoticed" };
        lines.push(format!("{id}: its canary is {fate}"));
    }
    for (what, cases) in [("no longer required", &old.cases - &new.cases), ("now required", &new.cases - &old.cases)] {
        lines.extend(cases.iter().map(|case| format!("{id}: {what}: {}", one_line(case))));
    }
    lines
}

/// The files and folders in the root that hold these paths.
pub fn outermost(paths: &[RepoPath]) -> Vec<RepoPath> {
    let roots = paths.iter().filter_map(|path| path.components().next()).map(RepoPath::from);
    roots.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The command that stages `paths`, from any folder of the repository.
pub fn stage_command(repo: &Repo, paths: &[RepoPath]) -> String {
    let at_root = repo.argument_path(".".as_ref()).is_ok_and(|here| here.is_root());
    let flag = if repo.is_sparse().unwrap_or_default() { " --sparse" } else { "" };
    let word = |path: &RepoPath| match path.as_bytes() {
        name @ [first, ..] if at_root && !b"-:".contains(first) => quote_visibly(name),
        name => quote_visibly(&[b":/", name].concat()),
    };
    format!("git add{flag} {}", paths.iter().map(word).collect::<Vec<_>>().join(" "))
}
