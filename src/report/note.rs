//! A note as text. Its `run` is left out: that is long, and tells an agent nothing of what to keep.

use tg_base::text::one_line;
use tg_gate::notes::Covering;
use tg_policy::Globs;

pub fn lines(Covering { id, note, prose }: &Covering) -> Vec<String> {
    let field = |name: &str, text: &str| format!("  {name:<10} {}", one_line(text));
    let globs =
        |name, globs: &Globs| (!globs.is_empty()).then(|| field(name, &globs.texts().collect::<Vec<_>>().join(", ")));
    let mut lines = vec![id.to_owned(), field("Invariant:", &note.invariant), field("Reason:", &note.reason)];
    lines.extend(
        [globs("Protects:", &note.protects), globs("Watches:", &note.watch), globs("Tests:", &note.tests)]
            .into_iter()
            .flatten(),
    );
    lines.extend(note.named_guards().iter().map(|guard| field("Guard:", &guard.to_string())));
    lines.extend(note.sinks.iter().map(|sink| field("Sink:", &String::from(sink.clone()))));
    lines.extend(note.followed.moves.iter().map(|(old, new)| field("Moved:", &format!("{old} is now {new}"))));
    lines.extend(note.cases.iter().map(|case| field("Case:", &case.to_string())));
    lines.extend(note.undefended.iter().map(|line| field("No case:", line)));
    let tripwire = || field("Tripwire:", "there is no test; the guard and the way to it must stay as they are");
    lines.extend(note.is_tripwire().then(tripwire));
    lines.extend(prose.lines().map(|line| format!("  > {line}").trim_end().to_owned()));
    lines
}
