//! The words by which a text tells of a security fix.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::features::Features;
use super::weights::{Model, TELLING};

/// The last form is that of a Sphinx role.
const ADVISORY: &str =
    r"\b(?:CVE|PYSEC|RUSTSEC|GO)(?:[- ]|:`(?:CVE-)?)(\d{4}-\d{1,7})\b|\bGHSA(?:-|:`(?:GHSA-)?)(\w{4}-\w{4}-\w{4})\b";
/// What a forge writes when it merges the private fix of an advisory.
const PRIVATE_MERGE: &str = r"^Merge (commit from fork|pull request from GHSA)";
/// The subject that git or a forge writes for any merge. What follows it is the title of the request.
const ANY_MERGE: &str = r"(?m)^Merge (commit from fork|pull request|branch|remote|tag|commit ').*";
/// Besides its ids, an entry that has only these says nothing about the flaw.
const BARE: &str = r"^(\W|https?://\S+|(fix|address|patch|resolv)\w*|security|issue|for|see|and)*$";
/// The rest of a sentence that speaks of another flaw.
const COMPARISON: &str = r"\b(similar(ly)? to|analogous to|akin to|unlike|(the )?same (\w+ ){0,4}as|(just|much) like|(distinct|different|separate) from|unrelated to)\b([^.;)\n]|\n[^\n*-]|\.\w)*";
/// A numbered id at the place where a forge has cut a subject short.
const CUT_ID: &str = r"\b\d{4}-\d+…";
/// Names the change that brought a flaw in.
const ORIGIN: &str = r"\b(introduced|caused|broken|regress\w+) (in|by|from|with|since) (\w+ ){0,2}\S*\d\S*";
/// gitmoji's mark for a security fix, and links to reports that have no id of the usual kinds.
const FILED: &str = r"^(🔒|:lock:)|hackerone\.com/reports/|huntr\.(dev|com)/bounties/|snyk\.io/vuln/|/advisories/\d";
/// Names a flaw or an attack.
const FLAW: &str = r"(?x) \b(
    vulnerab | vulns?\b | exploit | attack | malicious | cwe-\d | hackerone | huntr
  | security[\ -](fix|issue|problem|bug|flaw|hole|risk|concern|reason|patch|update|advisor|implicat|harden|improve|report|related|check)
  | (for|improves?|improving|fix|fixes|fixed)\ security\b | security\ ?[:\]]\s
  | xss | cross.site.script | ssrf | server.side.request.forg | xxe | rce\b | redos | dos\b | denial.of.service
  | (sql|command|shell|code|script|html|xml|header|crlf|log|template|attribute|ldap|css|path|cookie|csv)\ injection
  | (path|directory|dir).traversal | zip.?slip | smuggl | (response|request|header).splitting | spoof | open.redirect
  | prototype.(pollution|poisoning) | catastrophic | (sandbox|filter|auth\w*|check|list|limit|protection)\ bypass
  | sandbox\ (escape|breakout) | (escape|break\ out\ of)\ the\ sandbox | privilege.escalat | use.after.free | double.free
  | (buffer|heap).(over|under)(flow|read|run) | out.of.bounds\ (read|write) | session.fixation | clickjack
  | (user|account|email)\ enumerat | account.takeover | arbitrary\ (code|file|command|script) | (remote\ )?code\ execution
  | (information|info|data)\ (disclosure|leak) | unauthori[sz]ed\ access | (zip|decompression|xml)\ bomb | billion\ laughs
  | (constant.?time|time.constant)\ ?(string\ )?compar | timing.?safe | (fix|prevent)\w*\ (an?\ )?[cx]srf\ (in|on|issue|bug)
)";
/// Stands before the name of a flaw where a sentence says that it is closed.
const CLOSES: &str = r"\b(fix(e[sd]|ing)?|(prevent|mitigat|avoid|block|address|resolv)\w*|clos(e[sd]?)|patch(e[sd])?|(guard|protect|defend)\w* against)\b[^.\n]{0,40}?";
/// These add a feature, or take a defence away.
const NO_FIX: &str = r"^(\W*\w+\W*: ?)?(remov|deprecat|replac|document|renam|mov|refactor|feat|no |(don.?t|do not|disable) (\w+ )?(escap|set)|.*unwanted|add(ed|s)? (an? )?(\S+ ){0,2}(support|option|setting))";
/// A commit that is about something else, whatever it mentions.
const OTHER_WORK: &str = r"(?x)^(
    revert\b | (chore|build|ci|docs?|style|deps?)(\(.*?\))?!?: | .*\((dev-)?deps(-dev)?\) | \[snyk\]
  | (\[.*?\]\ ?|\w+:\ )?(bump|upgrade|update)\ \S+\ (from|to)\ (version\ )?[v^~]?\d
)";

struct Patterns {
    address: Regex,
    advisory: Regex,
    private_merge: Regex,
    any_merge: Regex,
    bare: Regex,
    no_own_id: Regex,
    origin: Regex,
    flaw: Regex,
    closed_flaw: Regex,
    filed: Regex,
    no_fix: Regex,
    other_work: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    let build = |pattern: &str| {
        // Unicode word boundaries would take the slow engine on every text that is not ASCII.
        RegexBuilder::new(&pattern.replace(r"\b", r"(?-u:\b)")).case_insensitive(true).build().ok()
    };
    Some(Patterns {
        address: build(r"https?://\S+")?,
        advisory: build(ADVISORY)?,
        private_merge: build(PRIVATE_MERGE)?,
        any_merge: build(ANY_MERGE)?,
        bare: build(BARE)?,
        no_own_id: build(&format!("{COMPARISON}|{CUT_ID}"))?,
        origin: build(ORIGIN)?,
        flaw: build(FLAW)?,
        closed_flaw: build(&format!("{CLOSES}{FLAW}"))?,
        filed: build(FILED)?,
        no_fix: build(NO_FIX)?,
        other_work: build(OTHER_WORK)?,
    })
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// The weights take it for a defence.
    Faint,
    /// It names a flaw.
    Plain,
    /// The project has filed it under security, by a heading, a file's name or a mark.
    Filed,
    /// It names an advisory, or a person has named it.
    Sure,
}

/// The ids in a text, each in its usual spelling.
pub fn advisories(text: &str) -> BTreeSet<String> {
    let spelled = |found: regex::Captures<'_>| match found.get(2) {
        Some(id) => format!("GHSA-{}", id.as_str().to_lowercase()),
        None => format!("{}-{}", found[0].split(['-', ':', ' ']).next().unwrap_or_default().to_uppercase(), &found[1]),
    };
    PATTERNS.iter().flat_map(|patterns| patterns.advisory.captures_iter(text)).map(spelled).collect()
}

/// Less those that a text only compares its flaw with, as in "This is similar to CVE-…", and those that are cut short.
pub fn own_advisories(text: &str) -> BTreeSet<String> {
    advisories(&PATTERNS.as_ref().map_or(text.into(), |patterns| patterns.no_own_id.replace_all(text, "")))
}

/// A text less what it says of the change that brought the flaw in.
pub fn without_origin(text: &str) -> String {
    PATTERNS.as_ref().map_or(text.into(), |patterns| patterns.origin.replace_all(text, "")).into_owned()
}

/// Of a changelog's entry, a subject, or a line of code.
pub fn of_text(text: &str) -> Option<Sign> {
    named_in(text).or_else(|| (Model::Text.chance(&Features::of_text(text)) >= TELLING).then_some(Sign::Faint))
}

/// Of a changelog's entry or fragment, which its heading or its name may file under security.
pub fn of_entry(text: &str, is_filed: bool) -> Option<Sign> {
    of_text(text).max(is_filed.then_some(Sign::Filed)).filter(|_| !is_other_work(text))
}

/// By what a text names, and not by the weights.
fn named_in(text: &str) -> Option<Sign> {
    let patterns = PATTERNS.as_ref()?;
    if patterns.advisory.is_match(text) || patterns.private_merge.is_match(text) {
        Some(Sign::Sure)
    } else if patterns.filed.is_match(text) {
        Some(Sign::Filed)
    } else {
        patterns.flaw.is_match(&text.replace(['_', '\n'], " ")).then_some(Sign::Plain)
    }
}

/// Whether a text gives the ids of advisories, and nothing else.
pub fn is_bare(text: &str) -> bool {
    let is_bare = |it: &Patterns| it.advisory.is_match(text) && it.bare.is_match(&it.advisory.replace_all(text, ""));
    PATTERNS.as_ref().is_some_and(is_bare)
}

/// Whether a text says that it closes a flaw which it names, as "Fix a path traversal" does.
pub fn closes_a_flaw(text: &str) -> bool {
    PATTERNS.as_ref().is_some_and(|patterns| patterns.closed_flaw.is_match(text))
}

pub fn is_no_fix(subject: &str) -> bool {
    PATTERNS.as_ref().is_some_and(|patterns| patterns.no_fix.is_match(subject))
}

pub fn is_other_work(subject: &str) -> bool {
    PATTERNS.as_ref().is_some_and(|patterns| patterns.other_work.is_match(subject))
}

/// What a commit's message names. The weights have no say in this.
pub fn of_message(message: &str) -> Option<Sign> {
    named_in(message).filter(|_| !is_other_work(message.lines().next().unwrap_or_default()))
}

/// A text less the ids of advisories, its addresses, and the subjects of merges.
pub fn without_ids(text: &str) -> String {
    let Some(patterns) = PATTERNS.as_ref() else { return text.to_owned() };
    let all = [&patterns.any_merge, &patterns.address, &patterns.advisory];
    all.iter().fold(text.to_owned(), |text, pattern| pattern.replace_all(&text, "").into_owned())
}

/// The marks of a text, for its [features](super::features).
pub fn marks(subject: &str, body: &str) -> Vec<&'static str> {
    let Some(patterns) = PATTERNS.as_ref() else { return Vec::new() };
    let all = [
        ("flaw-in-subject", patterns.flaw.is_match(&subject.replace('_', " "))),
        ("flaw-in-body", patterns.flaw.is_match(body)),
        ("no-fix", patterns.no_fix.is_match(subject)),
    ];
    all.into_iter().filter(|(_, holds)| *holds).map(|(mark, _)| mark).collect()
}
