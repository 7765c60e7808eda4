//! The words by which a text tells of a security fix.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

/// The last form is that of a Sphinx role.
const ADVISORY: &str =
    r"\b(?:CVE|PYSEC|RUSTSEC|GO)(?:[- ]|:`(?:CVE-)?)(\d{4}-\d{1,7})\b|\bGHSA(?:-|:`(?:GHSA-)?)(\w{4}-\w{4}-\w{4})\b";
/// What a forge writes when it merges the private fix of an advisory.
const PRIVATE_MERGE: &str = r"^Merge (commit from fork|pull request from GHSA)";
/// Besides its ids, an entry that has only these says nothing about the flaw.
const BARE: &str = r"^(\W|https?://\S+|(fix|address|patch|resolv)\w*|security|issue|for|see|and)*$";
/// The rest of a sentence that speaks of another flaw.
const COMPARISON: &str = r"\b(similar(ly)? to|analogous to|akin to|unlike|(the )?same (\w+ ){0,4}as|(just|much) like|(distinct|different|separate) from|unrelated to)\b([^.;)\n]|\n[^\n*-]|\.\w)*";
/// Names a flaw or an attack. The lock is gitmoji's mark for a security fix.
const FLAW: &str = r"(?x) ^(🔒|:lock:) | \b(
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
  | (constant.time|time.\w+)\ compar | timing.safe | (fix|prevent)\w*\ (an?\ )?[cx]srf\ (in|on|issue|bug)
)";
/// A fix that is not called one does some of this …
const DEFENCE: &str = r"(?x)\b(
    escap | saniti[sz]e | restrict | prevent | validat | reject | limit | strip | disallow | forbid | deny | denies | block
  | harden | protect | refus | verif | enforc | guard | check | leak | redact | avoid | ignor | ensur | mitigat
  | (don'?t|doesn'?t|do\ not|does\ not|no\ longer|never)\ (allow|trust|send|expose|accept|reveal|disclose)
)";
/// … about some of this.
const STAKE: &str = r"(?x)\b(
    unsafe\ (char|input|url|path|attr|tag|value|code) | untrusted | dangerous | insecure | csrf | xsrf\ tokens | sandbox | traversal | injection | backtracking | quadratic
  | null.?bytes? | nul\b | control.char | line.?feed | crlf | javascript: | proto\b | object\.prototype | symlink
  | outside\ (of\ )?the\ (root|base|dir|folder) | brute.?forc | unbounded | secure\ cookie | protocol.relative | malformed\ html | user.(input|supplied|provided|controlled)
  | ownership | belongs\ to | trusted.(host|prox)
)";
/// These are defences in themselves.
const CLEANING: &str = r"(?x)\b(
    (add\w*|missing|html|properly)\ (\w+\ )?escaping | (html|properly|always)[\ -]escape
  | (escapes?|saniti[sz]es?)\ (\S+\ ){0,2}(html|title|link|href|url|attribute|input|name|quote|apostrophe)s?\b
  | rate.?limit\w*\ (\S+\ ){0,7}\S*(log.?in|password|attempt|sign.?up|sudo|auth|otp) | protect(ion)?\ against
  | (impose|add|enforce)\w*\ an?\ (size|depth|length)\ limit | limit\ the\ (size|depth|growth|number)\ of | infinite\ loop\ (\w+\ )?(with|on)\ (invalid|malformed)
  | (validate|verify)\ (the\ )?(ssl|tls)\ cert | disable\ (sslv|tlsv?1|rc4|compression|external\ entit)
  | safely\ (handle|pars|join) | (uses?|fix\w*)\ safe\ \w
  | (strip|leak|redact|expos|forward)\w*\ (\S+\ ){0,2}(authori[sz]ation|credentials?|passwords?|secrets?)\b
)";
/// These add a feature, or take a defence away.
const NO_FIX: &str = r"^(\W*\w+\W*: ?)?(remov|deprecat|replac|document|renam|mov|refactor|feat|no |(don.?t|do not|disable) (\w+ )?(escap|set)|.*unwanted|add(ed|s)? (an? )?(\S+ ){0,2}(support|option|setting))";
/// A commit that is about something else, whatever it mentions.
const OTHER_WORK: &str = r"(?x)^(
    revert\b | (chore|build|ci|docs?|style|deps?)(\(.*?\))?!?: | .*\((dev-)?deps(-dev)?\) | \[snyk\]
  | (\[.*?\]\ ?|\w+:\ )?(bump|upgrade|update)\ \S+\ (from|to)\ (version\ )?[v^~]?\d
)";

struct Patterns {
    advisory: Regex,
    private_merge: Regex,
    bare: Regex,
    comparison: Regex,
    flaw: Regex,
    defence: Regex,
    stake: Regex,
    cleaning: Regex,
    no_fix: Regex,
    other_work: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    let build = |pattern: &str| {
        // Unicode word boundaries would take the slow engine on every text that is not ASCII.
        RegexBuilder::new(&pattern.replace(r"\b", r"(?-u:\b)")).case_insensitive(true).build().ok()
    };
    Some(Patterns {
        advisory: build(ADVISORY)?,
        private_merge: build(PRIVATE_MERGE)?,
        bare: build(BARE)?,
        comparison: build(COMPARISON)?,
        flaw: build(FLAW)?,
        defence: build(DEFENCE)?,
        stake: build(STAKE)?,
        cleaning: build(CLEANING)?,
        no_fix: build(NO_FIX)?,
        other_work: build(OTHER_WORK)?,
    })
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sign {
    /// It speaks of a defence. Only a small commit counts.
    Faint,
    /// It names a flaw.
    Plain,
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

/// Less those that a text only compares its flaw with, as in "This is similar to CVE-…".
pub fn own_advisories(text: &str) -> BTreeSet<String> {
    advisories(&PATTERNS.as_ref().map_or(text.into(), |patterns| patterns.comparison.replace_all(text, "")))
}

/// Of a changelog's entry, a subject, or a line of code.
pub fn of_text(text: &str) -> Option<Sign> {
    let patterns = PATTERNS.as_ref()?;
    if patterns.advisory.is_match(text) || patterns.private_merge.is_match(text) {
        return Some(Sign::Sure);
    }
    let text = text.replace(['_', '\n'], " ");
    if patterns.flaw.is_match(&text) {
        return Some(Sign::Plain);
    }
    let defends = || patterns.stake.is_match(&text) && patterns.defence.is_match(&text);
    ((defends() || patterns.cleaning.is_match(&text)) && !patterns.no_fix.is_match(&text)).then_some(Sign::Faint)
}

/// Whether a text gives the ids of advisories, and nothing else.
pub fn is_bare(text: &str) -> bool {
    let is_bare = |it: &Patterns| it.advisory.is_match(text) && it.bare.is_match(&it.advisory.replace_all(text, ""));
    PATTERNS.as_ref().is_some_and(is_bare)
}

pub fn is_no_fix(subject: &str) -> bool {
    PATTERNS.as_ref().is_some_and(|patterns| patterns.no_fix.is_match(subject))
}

pub fn is_other_work(subject: &str) -> bool {
    PATTERNS.as_ref().is_some_and(|patterns| patterns.other_work.is_match(subject))
}

/// A body says much in passing, so a defence counts only in the subject.
pub fn of_message(message: &str) -> Option<Sign> {
    let subject = message.lines().next().unwrap_or_default();
    let sign = of_text(subject).max(of_text(message).filter(|sign| *sign > Sign::Faint));
    sign.filter(|_| !is_other_work(subject))
}
