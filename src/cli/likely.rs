//! Which of the fixes that are only likely `adopt` takes: those that a reviewer confirms, or that a person picks.

use std::io::stdin;

use tg_base::Context;
use tg_base::text::count;
use tg_git::{Repo, short};
use tg_history::audit::Standing;
use tg_history::find::PastFix;
use tg_review::{Reviewer, is_a_fix};

use super::output;
use crate::error::Result;
use crate::report::audit::{FixView, text};

/// Those to take, and those on which nobody has decided. One that a reviewer turns down is in neither.
pub fn choose(
    repo: &Repo,
    likely: Vec<PastFix>,
    reviewer: Option<&Reviewer<'_>>,
    warnings: &mut Vec<String>,
) -> Result<[Vec<PastFix>; 2]> {
    let (mut taken, mut open) = (Vec::new(), Vec::new());
    let picked = if reviewer.is_none() && !likely.is_empty() && tg_base::env::person_at_terminal() {
        ask(&likely)?
    } else {
        Vec::new()
    };
    for (at, fix) in likely.into_iter().enumerate() {
        match reviewer.map(|reviewer| is_a_fix(repo, reviewer, &fix)).transpose()? {
            Some(Ok(true)) => taken.push(fix),
            Some(Ok(false)) => {
                output::err(&[format!("tracer-guard: the reviewer takes {} for no security fix", short(fix.commit))])?;
            }
            Some(Err(refusal)) => {
                warnings.push(format!("{} was not judged: {refusal}", short(fix.commit)));
                open.push(fix);
            }
            None if picked.contains(&(at + 1)) => taken.push(fix),
            None => open.push(fix),
        }
    }
    Ok([taken, open])
}

/// Lists those on which nobody has decided, and says how to take one.
pub fn advice(likely: &[PastFix]) -> Vec<String> {
    let Some(first) = likely.first() else { return Vec::new() };
    let lead = format!("{} may be a security fix, and got no note:", count(likely.len(), "commit"));
    let next =
        format!("Read each with `git show`, and name those that are: `tracer-guard adopt {}`.", short(first.commit));
    [vec![lead], rows(likely), vec![next]].concat()
}

fn rows(likely: &[PastFix]) -> Vec<String> {
    let row = |(at, fix)| text::row(&FixView::new(fix, &Standing::Found, None, None), [at + 1, likely.len()], false);
    likely.iter().enumerate().flat_map(row).collect()
}

/// The numbers that the person types, from 1.
fn ask(likely: &[PastFix]) -> Result<Vec<usize>> {
    output::err(&[format!(
        "{} may be a security fix. `git show ID` shows each.",
        if likely.len() == 1 {
            "One more commit".into()
        } else {
            format!("Each of {}", count(likely.len(), "more commit"))
        }
    )])?;
    output::err(&rows(likely))?;
    loop {
        output::prompt("Which should get a note? Type numbers such as 1 3-5, or all, or nothing: ")?;
        let mut answer = String::new();
        stdin().read_line(&mut answer).cannot("read the answer")?;
        match numbers(&answer, likely.len()) {
            Some(picked) => return Ok(picked),
            None => output::err(&[format!("The numbers go from 1 to {}.", likely.len())])?,
        }
    }
}

fn numbers(answer: &str, most: usize) -> Option<Vec<usize>> {
    let answer = answer.to_lowercase().replace("all", &format!("1-{most}")).replace("nothing", "").replace("none", "");
    let mut picked = Vec::new();
    for word in answer.split([' ', ',', '\r', '\n', '\t']).filter(|word| !word.is_empty()) {
        let (first, last) = word.split_once('-').unwrap_or((word, word));
        let (first, last): (usize, usize) = (first.parse().ok()?, last.parse().ok()?);
        picked.extend((1 <= first && first <= last && last <= most).then_some(first..=last)?);
    }
    Some(picked)
}
