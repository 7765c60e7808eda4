//! Asks a reviewer for the case that an unguarded fix lacks, and keeps it only on proof.

use schemars::JsonSchema;
use serde::Deserialize;
use tg_git::{Content, Edit};
use tg_history::audit::{Audit, NewCase, Standing};
use tg_history::find::PastFix;
use tg_policy::RepoPath;

use super::prompt::Prompt;
use super::reviewer::{NoAnswer, Reviewer};
use crate::error::{Error, Result};

const TASK: &str = "A security fix in this project has no test that would notice if it were undone. Write one new test \
    file for the project's own runner, in the folder and the style of the model file, using only what the project already \
    has. It holds two cases. The first sends the input that the fix stops: it passes today, and fails on an assertion once \
    the undo is applied. The second is a control: it runs the same function with ordinary input, and passes either way. Test \
    behaviour, never the text of the source. Reach no host but loopback, and write only in a temporary folder.";
const LINES_AROUND: usize = 80;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WrittenCase {
    /// Of the new file, from the root of the repository.
    path: String,
    /// The whole file.
    content: String,
    /// The name or title of the case that fails with the fix undone.
    case: String,
}

/// Writes the file into the work tree, and returns its path and how the fix then stands.
pub fn write_case(
    audit: &Audit<'_>,
    reviewer: &Reviewer<'_>,
    fix: &PastFix,
    (undo, model): (&[Edit], &RepoPath),
) -> Result<Result<(RepoPath, Standing), NoAnswer>> {
    let (repo, patch) = (audit.repo, audit.patch(undo)?);
    let mut prompt = Prompt::new(repo, TASK)?;
    prompt.data("the fix's message", &repo.message(fix.commit)?);
    prompt.data("what the project says of the flaw", fix.told.as_deref().unwrap_or_default());
    prompt.data("the undo, which reopens the flaw in today's code", &patch);
    let text = |entry: Option<tg_git::Entry>| {
        Ok::<_, Error>(String::from_utf8_lossy(&entry.map_or(Ok(Vec::new()), |it| repo.blob(it.id))?).into_owned())
    };
    let source = tg_lang::Source { repo, tree: audit.tree };
    for (path, undone) in undo {
        let (today, undone) = (text(repo.file(audit.tree, path)?)?, text(*undone)?);
        let first = today.lines().zip(undone.lines()).take_while(|(one, other)| one == other).count();
        let last = today.lines().count()
            - today.lines().rev().zip(undone.lines().rev()).take_while(|(one, other)| one == other).count();
        prompt.lines(
            source,
            &format!("{path} today"),
            path,
            [first.saturating_sub(LINES_AROUND), last.max(first) + LINES_AROUND],
        )?;
    }
    prompt.data(&format!("the model file, {model}"), &text(repo.file(audit.tree, model)?)?);
    reviewer.ask(prompt, |WrittenCase { path, content, case }| {
        let new = NewCase { path: path.as_str().into(), text: content, case };
        let standing = audit.try_case(fix, undo, model, &new)?.map_err(Error::BadCase)?;
        repo.write_work(&new.path, &Content::text(new.text))?;
        Ok((new.path, standing))
    })
}
