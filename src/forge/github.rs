//! Reads the approving reviews of a pull request, and an account's permission, from GitHub's API.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use tg_base::{Context, env, files};

use super::api::Api;
use super::{Review, variable};
use crate::error::Result;

const HINT: &str = "give the job the permission `pull-requests: read`, and run it again";

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Commit {
    sha: String,
}

#[derive(Deserialize)]
struct PullRequest {
    user: User,
    head: Commit,
}

#[derive(Deserialize)]
struct ApiReview {
    /// `None` for a deleted account.
    user: Option<User>,
    state: String,
    body: Option<String>,
    commit_id: Option<String>,
}

/// The pull request's number, if the event is from a merge queue. A queue's branch ends in `/pr-NUMBER-COMMIT`.
fn queued_number(event: &Value) -> Option<u64> {
    event["merge_group"]["head_ref"].as_str()?.rsplit('/').next()?.strip_prefix("pr-")?.split('-').next()?.parse().ok()
}

fn api(path: &str) -> Result<Api> {
    let root = format!("{}/repos/{}/{path}", variable("GITHUB_API_URL")?, variable("GITHUB_REPOSITORY")?);
    let token = env::text("GITHUB_TOKEN").map(|token| format!("Authorization: Bearer {token}"));
    Ok(Api {
        root,
        headers: token.into_iter().chain(["Accept: application/vnd.github+json".into()]).collect(),
        hint: HINT,
    })
}

/// A bot's login ends in `[bot]`. No login has another sign that a URL would take amiss.
fn percent_encoded(login: &str) -> String {
    login.replace('[', "%5B").replace(']', "%5D")
}

/// The role `maintain` is reported as `write`, and `triage` as `read`.
pub fn can_write(account: &str) -> Result<bool> {
    let answer: Value = api(&format!("collaborators/{account}"))?.get("/permission")?;
    Ok(matches!(answer["permission"].as_str(), Some("admin" | "write")))
}

pub fn reviews(head: &str) -> Result<Vec<Review>> {
    let event = files::read(variable("GITHUB_EVENT_PATH")?.as_ref())?.unwrap_or_default();
    let event: Value = serde_json::from_slice(&event).cannot("read the job's event")?;
    let Some(number) = queued_number(&event).or(event["pull_request"]["number"].as_u64()) else {
        return Ok(Vec::new());
    };
    let api = api(&format!("pulls/{number}"))?;
    let pull: PullRequest = api.get("")?;
    // The queue judges a commit of its own, and drops a pull request that is pushed to.
    let head = if queued_number(&event).is_some() { &pull.head.sha } else { head };
    // They come oldest first. A mere comment leaves a person's approval, or request for changes, as it was.
    let decisive =
        api.list::<ApiReview>("/reviews")?.into_iter().filter(|it| !["COMMENTED", "PENDING"].contains(&&*it.state));
    let latest: BTreeMap<String, ApiReview> = decisive.filter_map(|mut it| Some((it.user.take()?.login, it))).collect();
    let approving = latest.into_iter().filter(|(_, review)| review.state == "APPROVED");
    let convert = |(login, review): (String, ApiReview)| Review {
        is_by_the_author: login.eq_ignore_ascii_case(&pull.user.login),
        is_of_the_head: review.commit_id.as_deref() == Some(head),
        text: review.body.unwrap_or_default(),
        account: percent_encoded(&login),
        login,
    };
    Ok(approving.map(convert).collect())
}
