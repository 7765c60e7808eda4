//! A proof as text.

use crate::gate::Proved;
use crate::git::Repo;
use crate::policy::RepoPath;
use crate::text::{count, one_line, quote};

pub fn lines(proved: &Proved) -> Vec<String> {
    let mut lines = vec![format!("{}: {}", proved.id, proved.proof.name())];
    for arm in &proved.arms {
        let tree = match arm.name {
            "broken" => "before the fix",
            "fixed" => "with the fix",
            _ => "with the fix reverted",
        };
        lines.push(format!("  {tree:<22} {}{}", arm.result, if arm.as_required { ", as it must" } else { "" }));
    }
    if !proved.cases.is_empty() {
        lines.push(format!(
            "  {} pinned, {} among them",
            count(proved.cases.len(), "case"),
            count(proved.controls.len(), "control")
        ));
    }
    lines.extend(proved.hints.iter().map(|hint| format!("  hint: {}", one_line(hint))));
    lines
}

/// The command that stages `paths`, from any folder of the repository.
pub fn stage_command(repo: &Repo, paths: &[RepoPath]) -> String {
    let at_root = repo.argument_path(".".as_ref()).is_ok_and(|here| here.is_root());
    let flag = if repo.is_sparse().unwrap_or_default() { " --sparse" } else { "" };
    let word = |path: &RepoPath| match path.lossy() {
        text if at_root && !text.starts_with(['-', ':']) => quote(&text),
        text => quote(&format!(":/{text}")),
    };
    format!("git add{flag} {}", paths.iter().map(word).collect::<Vec<_>>().join(" "))
}
