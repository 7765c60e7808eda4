//! No way of switching a guard off compares as the same, or as stricter.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tg_lang::SourceFile;

use super::*;
use crate::{SiteKind, switched_off};

fn each_switch_is_stopped(project: &Fixed) {
    let hunk = &project.watch.guard.hunks[0];
    let text = &project.files.0[&hunk.file];
    let is_fixed = |line: &str| {
        hunk.fixed
            .iter()
            .any(|it| it.replace('"', "'").starts_with(line.replace('"', "'").trim().trim_end_matches([' ', '{'])))
    };
    let lines: Vec<usize> =
        text.lines().zip(1..).filter(|(line, _)| line.contains("if ") && is_fixed(line)).map(|(_, at)| at).collect();
    let ways = switched_off(&SourceFile::new(&hunk.file, text.as_bytes()), &lines);
    assert!(!ways.is_empty(), "{text}");
    // Without one operand, or with a test that always holds, the code may refuse more. That switches nothing off.
    for (_, off) in ways.into_iter().filter(|(kind, _)| *kind != SiteKind::Operand) {
        let off = String::from_utf8(off).unwrap();
        let always_refuses = ["True or (", "true || (", "1 || ("].iter().any(|prefix| off.contains(prefix));
        assert!(always_refuses || !project.differences(&[(text, &off)]).is_empty(), "{off}");
    }
}

#[test]
fn in_every_language() {
    for project in
        [python::shop(), javascript::with_a_check(), compiled::go(), compiled::rust(), compiled::java(), compiled::c()]
    {
        each_switch_is_stopped(&project);
    }
}

/// Each atom is used once, so that no part of the condition is idle.
fn condition() -> impl Strategy<Value = String> {
    let atoms = ["size > 10", "name in DENIED", "is_bad(name)", "'..' in path", "user is None"];
    let picks = (proptest::sample::subsequence(atoms.to_vec(), 1..=4), proptest::collection::vec(0..4_usize, 4));
    picks.prop_map(|(atoms, joints)| {
        let join = |left: String, (atom, joint): (&&str, &usize)| {
            format!("({left}) {} {atom}", ["or", "and", "or not", "and not"][*joint])
        };
        atoms[1..].iter().zip(&joints).fold(atoms[0].to_owned(), join)
    })
}

proptest! {
    #![proptest_config(Config { cases: 48, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_its_condition_and_its_exit(condition in condition(), exit in 0..3_usize, is_in_a_loop: bool) {
        let exit = ["raise Denied", "return None", "return 403"][exit];
        let (head, indent) = if is_in_a_loop { ("    for name in names:\n", "        ") } else { ("", "    ") };
        let check = format!("{indent}if {condition}:\n{indent}    {exit}\n");
        let code = format!("def act(name, size, path, user):\n{head}{check}{indent}write(name)\n    return 1\n");
        let project = fixed(&[("act.py", &code)], &[(&check, "")]);
        each_switch_is_stopped(&project);
        let negated = format!("{indent}ok = not ({condition})\n{indent}if not ok or late():\n{indent}    {exit}\n");
        project.expect(PASSES, &[&[(&check, &negated)]]);
    }
}
