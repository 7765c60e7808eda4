//! A note as text.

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
    lines.extend(note.followed.moves.iter().map(|(old, new)| field("Moved:", &format!("{old} is now {new}"))));
    lines.extend(note.cases.iter().map(|case| field("Case:", &case.to_string())));
    lines.push(if note.tripwire {
        field("Tripwire:", "the code from before the fix must not come back")
    } else {
        field("Run:", &note.run)
    });
    lines.extend(prose.lines().map(|line| format!("  > {line}").trim_end().to_owned()));
    lines
}
