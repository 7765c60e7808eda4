//! The lines that git gives a push hook.

use proptest::prelude::*;
use tg_base::fuzz::{config, text};

use super::Unsigned;
use super::push::{Side, Update};

fn lines() -> impl Strategy<Value = String> {
    let (one, zero, long) = ("1a".repeat(20), "0".repeat(40), "2b".repeat(32));
    let samples = [
        format!("refs/heads/a {one} refs/heads/b {zero}"),
        format!("(delete) {zero} refs/tags/v1 {one}"),
        format!("main@{{1 day ago}} {long} refs/heads/main {long}"),
        format!("{zero} {one} refs/heads/main"),
    ];
    text(samples, &["refs/", "HEAD", "g", "\u{a0}", "\u{3000}"])
}

proptest! {
    #![proptest_config(config(512))]

    #[test]
    fn only_an_id_of_zeros_is_a_deletion(line in lines()) {
        for (side, from_the_end) in [(Side::Sender("origin".into()), 2), (Side::Server(Unsigned::None), 1)] {
            let Ok(update) = Update::parse(&line, &side) else { continue };
            let typed = line.split_ascii_whitespace().nth_back(from_the_end).unwrap_or_default().trim();
            let read = update.new.map_or_else(|| "0".repeat(typed.len().max(40)), |id| id.to_string());
            prop_assert_eq!(read, typed);
        }
    }

    /// git bans only the spaces of ASCII from a name.
    #[test]
    fn any_name_of_a_ref_is_read_back(name in text(["refs/heads/a"], &["\u{a0}", "\u{3000}", "\u{85}"])) {
        let name = format!("x{}", name.replace(|c: char| c <= ' ', ""));
        let id = "1a".repeat(20);
        for (side, line) in [
            (Side::Sender("origin".into()), format!("{name} {id} {name} {id}")),
            (Side::Server(Unsigned::None), format!("{id} {id} {name}")),
        ] {
            prop_assert_eq!(Update::parse(&line, &side).ok().map(|update| update.name), Some(name.clone()));
        }
    }
}
