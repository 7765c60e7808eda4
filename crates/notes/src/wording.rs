//! Writes a note's invariant and reason for whoever will be refused: what the guard does and where, and against what.

mod flaws;

use std::cmp::Reverse;

use tg_base::text::{clip, list, one_line};
use tg_gate::Result;
use tg_git::Edit;
use tg_guard::inputs::ordinariness;
use tg_guard::{Guard, Hunk};
use tg_history::{Evidence, Words};
use tg_lang::{TestFile, Value};
use tg_policy::Note;

use self::flaws::kind_of;
use crate::draft::Draft;

const MAX_CODE_CHARS: usize = 140;
const CONTEXT_WORDS: usize = 3;
const MAX_INPUT_CHARS: usize = 90;
/// In a longer hunk, an early return is more often a shortcut than the defence.
const MAX_CLAUSE_STATEMENTS: usize = 3;
/// How a statement starts that leaves with a refusal.
const REFUSALS: [&str; 6] = ["raise", "throw", "abort", "bail", "panic", "continue"];

/// The title of a case that guards the fix, and the value in it that is likeliest to be the attack.
struct Example {
    title: String,
    input: Option<String>,
}

impl Draft<'_> {
    /// The note with words of our own. `undo` shows which part of its guard matters most.
    pub(crate) fn worded(
        &self,
        note: &Note,
        words: &Words,
        evidence: Option<&Evidence>,
        undo: &[Edit],
    ) -> Result<Note> {
        let (guard, examples) =
            (self.find_guard(note, undo)?, evidence.map_or(Ok(Vec::new()), |it| self.examples(it))?);
        let undone = tg_gate::inspect::guards::of_undo(self.repo, self.tree, undo)?;
        let titles = examples.iter().map(|it| it.title.as_str()).collect::<Vec<_>>().join("\n");
        let named = kind_of(&[&words.subject, &words.summary, &titles, &words.all], "");
        let hunk = main_hunk(&guard, &undone, words, named.as_ref());
        let inputs =
            examples.iter().filter_map(|it| it.input.clone()).chain(hunk.iter().flat_map(|it| it.fixed.clone()));
        let kind = named.or_else(|| kind_of_input(&inputs.collect::<Vec<_>>().join("\n")));
        let does = if guard.hunks.len() > 1 { "is part of a fix that prevents" } else { "prevents" };
        let purpose = kind.as_ref().map_or(String::new(), |kind| format!(" That {does} {}.", kind.name));
        let commit = note.fix.first().map_or("", |id| id.get(..12).unwrap_or(id));
        let what = hunk.map_or_else(|| format!("The code keeps what commit {commit} changed"), what_it_does);
        let mut reason: Vec<String> = [&words.subject, &words.summary]
            .into_iter()
            .filter(|it| !it.is_empty())
            .map(|it| capitalised(it))
            .collect();
        reason.extend(examples.first().map(|Example { title, input }| match input {
            Some(input) => {
                format!("Without the fix, the test `{title}` fails; it uses {:?}.", clip(input, MAX_INPUT_CHARS))
            }
            None => format!("Without the fix, the test `{title}` fails."),
        }));
        reason.extend((!note.advisory.is_empty()).then(|| format!("See {}.", list(&note.advisory))));
        reason.extend(reason.is_empty().then(|| format!("Commit {commit} closed a flaw there.")));
        Ok(Note {
            invariant: format!("{what}.{purpose}"),
            reason: one_line(&reason.join(" ")),
            cwe: note.cwe.clone().or(words.cwe.clone()).or(kind.and_then(|kind| kind.cwe)),
            ..note.clone()
        })
    }

    /// Those with the most hostile input come first.
    fn examples(&self, evidence: &Evidence) -> Result<Vec<Example>> {
        let mut examples = Vec::new();
        for (path, copy) in &evidence.copies {
            let Some(file) = TestFile::parse(path, &self.repo.blob(copy.id)?) else { continue };
            let values = file.values();
            let names = evidence.cases.iter().filter(|name| name.file == *path);
            for case in names.flat_map(|name| file.select(&name.case)) {
                let texts = values[case].iter().filter(|it| ordinariness(it) == 0);
                let texts = texts.filter_map(|it| if let Value::Text(text) = it { Some(text.trim()) } else { None });
                let input =
                    texts.filter(|it| it.len() > 1 && !is_ordinary(it)).min_by_key(|it| kind_of_input(it).is_none());
                let title = one_line(&file.cases[case].titles.last().cloned().unwrap_or_default());
                examples.push(Example { title, input: input.map(str::to_owned) });
            }
        }
        examples.sort_by_cached_key(|it| (it.input.as_deref().and_then(kind_of_input).is_none(), it.input.is_none()));
        Ok(examples)
    }
}

/// A first word that may be a name in the code stays as it is.
fn capitalised(text: &str) -> String {
    let is_plain = text.split(' ').next().is_some_and(|word| word.chars().all(|it| it.is_ascii_lowercase()));
    match text.split_at_checked(1).filter(|_| is_plain) {
        Some((first, rest)) => first.to_uppercase() + rest,
        None => text.to_owned(),
    }
}

fn kind_of_input(input: &str) -> Option<flaws::Kind> {
    kind_of(&[], input)
}

/// An address to log in with, or a message.
fn is_ordinary(text: &str) -> bool {
    let has_only = |signs: &str| text.chars().all(|it| it.is_ascii_alphanumeric() || signs.contains(it));
    (text.matches('@').count() == 1 && has_only("@.-_")) || has_only(" ,!?")
}

/// A guard holds a statement with its blocks left empty. A reader needs only its head.
fn head(statement: &str) -> &str {
    statement.trim_end_matches(" else").trim_end_matches("{ }").trim_end_matches([':', '{', ' '])
}

/// Without the brackets, if one pair holds all of it.
fn unwrapped(test: &str) -> &str {
    let inner = test.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
    let deeper = |depth: usize, sign: char| (depth + usize::from(sign == '(')).checked_sub(usize::from(sign == ')'));
    inner.filter(|it| it.chars().try_fold(0, deeper).is_some()).unwrap_or(test)
}

fn first_word(statement: &str) -> &str {
    statement.split(|it: char| !it.is_alphabetic()).find(|word| !word.is_empty() && *word != "else").unwrap_or_default()
}

/// The first condition of the hunk that leads to an exit, whether that refuses, and the words that go before it.
fn clause(hunk: &Hunk) -> Option<(&str, bool, &'static str)> {
    let statements: Vec<&String> = hunk.fixed.iter().chain([&hunk.below]).collect();
    statements.windows(2).find_map(|pair| {
        let (_, test) = pair[0].split_once("if").filter(|_| matches!(first_word(pair[0]), "if" | "elif"))?;
        let next = first_word(pair[1]);
        let fails = ["err", "Err", "40"].iter().any(|it| pair[1].contains(it));
        let refuses = REFUSALS.contains(&next) || (next == "return" && fails);
        let lead = match next {
            // The exit may be in either branch.
            _ if pair[0].trim_end_matches([':', '{', '}', ' ']).ends_with(" else") => "decides by",
            // To skip an element refuses it in some loops, and accepts it in others.
            "continue" => "skips an element when",
            _ if refuses => "refuses when",
            _ => "returns early when",
        };
        // Passing on the error of a call is no check.
        let test = unwrapped(head(head(test.trim())));
        ((refuses || next == "return") && !test.contains("err != nil") && test != "err")
            .then_some((test, refuses, lead))
    })
}

/// One that shows the `named` kind of flaw; or else one that the undo takes out, that the words speak of, and that refuses or cleans.
fn main_hunk<'g>(guard: &'g Guard, undone: &'g Guard, words: &Words, named: Option<&flaws::Kind>) -> Option<&'g Hunk> {
    let said = tg_history::terms(format!("{} {}", words.subject, words.summary).as_bytes());
    let weight = |hunk: &&Hunk| {
        let is_undone = undone
            .hunks
            .iter()
            .any(|other| other.file == hunk.file && other.fixed.iter().any(|statement| hunk.fixed.contains(statement)));
        let new = hunk.new_words();
        let defends = new.iter().any(|word| tg_guard::speaks_of_a_defence(word));
        let refuses = clause(hunk).map(|it| it.1);
        // An undo may take out a mere end tag or bracket, which tells a reader nothing.
        let says_something = hunk.fixed.iter().chain(&hunk.flawed).any(|it| it.contains([' ', '(', '=']));
        let shows_it = named.is_some_and(|kind| kind.is_shown_by(&hunk.fixed.join("\n")));
        let spoken_of = tg_history::terms(new.join(" ").as_bytes()).intersection(&said).count();
        let likeness = spoken_of.min(3) + 2 * usize::from(refuses == Some(true)) + usize::from(defends);
        Reverse((says_something, shows_it, is_undone, likeness, !hunk.function.is_empty(), !hunk.fixed.is_empty()))
    };
    guard.hunks.iter().min_by_key(weight)
}

/// Statements that are too long to quote lose most of the words that both start with.
fn from_their_difference(statements: [&str; 2]) -> [String; 2] {
    let is_long = statements.iter().any(|it| it.chars().count() > MAX_CODE_CHARS);
    let [one, other] = statements.map(|it| it.split_whitespace().collect::<Vec<_>>());
    let same = one.iter().zip(&other).take_while(|(ours, theirs)| ours == theirs).count();
    let left_out = if is_long { same.saturating_sub(CONTEXT_WORDS) } else { 0 };
    [one, other].map(|words| format!("{}{}", if left_out > 0 { "… " } else { "" }, words[left_out..].join(" ")))
}

fn what_it_does(hunk: &Hunk) -> String {
    let place = match hunk.function.as_str() {
        "" => hunk.file.to_string(),
        function => format!("`{function}` in {}", hunk.file),
    };
    let code = |text: &str| format!("`{}`", clip(&one_line(head(text)), MAX_CODE_CHARS));
    let new = hunk.new_words();
    let defences = |text: &&String| {
        let own = new.iter().filter(|word| text.contains(word.as_str()));
        let first = text.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
        let (defends, is_a_condition) = (own.clone().any(|word| tg_guard::speaks_of_a_defence(word)), first == "if");
        Reverse((!tg_guard::names_a_log(first), defends, is_a_condition && own.clone().count() > 0, own.count()))
    };
    match (clause(hunk), hunk.fixed.iter().min_by_key(defences), &hunk.flawed[..]) {
        (Some((test, refuses, lead)), ..) if refuses || hunk.fixed.len() <= MAX_CLAUSE_STATEMENTS => {
            format!("{place} {lead} {}", code(test))
        }
        (_, Some(fixed), [flawed]) if hunk.fixed.len() == 1 => {
            let [fixed, flawed] = from_their_difference([fixed, flawed]);
            format!("{place} keeps {}, not {}", code(&fixed), code(&flawed))
        }
        (_, Some(fixed), _) => format!("{place} keeps {}", code(fixed)),
        (_, None, flawed) => format!("{place} does without {}", code(&flawed.join("; "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_statements_are_quoted_from_near_their_difference() {
        let [fixed, flawed] = ["escape(a)", "a"].map(|end| format!("{}x + y {end}", "text + ".repeat(30)));
        assert_eq!(from_their_difference([&fixed, &flawed]), ["… x + y escape(a)", "… x + y a"]);
        assert_eq!(from_their_difference(["a b c d e", "a b c d f"]), ["a b c d e", "a b c d f"]);
    }

    #[test]
    fn a_condition_is_quoted_without_its_brackets_and_its_empty_block() {
        assert_eq!(unwrapped(head("(isNaN(a) || a < 0) { } else")), "isNaN(a) || a < 0");
        assert_eq!(unwrapped(head("(a) and (b):")), "(a) and (b)");
    }

    #[test]
    fn a_condition_is_said_to_refuse_only_where_that_is_certain() {
        for (fixed, said) in [
            (["if bad(a):", "raise Denied()"], "a.py refuses when `bad(a)`"),
            (["if allowed(a): else:", "raise Denied()"], "a.py decides by `allowed(a)`"),
            (["if allowed(a):", "continue"], "a.py skips an element when `allowed(a)`"),
        ] {
            let hunk = Hunk { file: "a.py".into(), fixed: fixed.map(str::to_owned).into(), ..Hunk::default() };
            assert_eq!(what_it_does(&hunk), said);
        }
    }

    #[test]
    fn a_check_is_quoted_before_a_loop_or_a_line_of_a_log() {
        for other in ["debug('the signature is invalid');", "for (var key in many.other.names)"] {
            let fixed = [other, "if (!(key in this))", "keep(key);"].map(str::to_owned).into();
            let said = what_it_does(&Hunk { file: "a.js".into(), fixed, ..Hunk::default() });
            assert_eq!(said, "a.js keeps `if (!(key in this))`");
        }
    }

    #[test]
    fn a_login_address_and_a_message_are_no_attack() {
        assert!(is_ordinary("other@example.com") && is_ordinary("Should not reach!"));
        assert!(!is_ordinary("//a@example.com") && !is_ordinary("' or 1"));
    }
}
