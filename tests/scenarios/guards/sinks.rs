use super::*;

const NAMED: &str = "--guards payments/util.py::valid --sinks payments/orders.py::mark_paid";

#[test]
fn a_new_route_to_a_learned_or_a_named_sink_needs_the_check() {
    for repo in [protected(), protect_with(NAMED)] {
        repo.write("routes/partner.py", ROUTE);
        assert_eq!(judged(&repo, "unguarded-use")["files"][0], "routes/partner.py");
        repo.commit()
            .fails()
            .says("`partner_route` in routes/partner.py has `mark_paid(body)`, and no guard comes before it");
        let checked = ROUTE.replace("(body):\n", &format!("(signature, body):\n{CHECK}"));
        repo.write("routes/partner.py", format!("from payments.util import valid\n{checked}"));
        repo.commit().ok();
    }
}

#[test]
fn a_note_that_is_typed_needs_only_its_guards() {
    let repo = fixed();
    let note = "## signed\n```toml\ninvariant = 'i'\nreason = 'r'\nguards = ['payments/util.py::valid']\n```\n";
    repo.write("SECURITY_NOTES.md", note);
    repo.run("tracer-guard install && tracer-guard pin").ok().says("signed: tripwire");
    repo.commit().ok();
    exempt_the_partner(&repo);
    judged(&repo, "guard-changed");
}

#[test]
fn a_misspelled_guard_or_sink_changes_nothing() {
    let repo = fixed();
    let state = repo.state();
    let protect = |options: &str| repo.run(&format!("tracer-guard protect a --invariant i --reason r {options}"));
    protect("--guards payments/util.py::valld").exits(2).says("did you mean `valid`?");
    protect("--guards valid").exits(2).says("FILE::FUNCTION");
    protect("--guards payments/util.py::valid --sinks gone.py::pay").exits(2).says("no function `pay` in gone.py");
    protect("--guards").exits(2).says("only cases can judge");
    assert_eq!(repo.state(), state);
}
