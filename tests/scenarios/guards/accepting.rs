use super::*;

fn widen(repo: &Repo) {
    repo.replace(CODE, "partner == 'legacy'", "partner in ('legacy', 'other')");
}

#[test]
fn one_approval_covers_every_note_and_makes_the_new_code_the_guard() {
    let repo = protected();
    repo.sh("tracer-guard protect second --fix HEAD~ --tripwire");
    repo.commit().ok();
    let undo = repo.read(format!(".tracer-guard/canaries/{ID}/undo.patch"));
    exempt_the_partner(&repo);
    repo.write("routes/partner.py", ROUTE);
    repo.approve("").ok().says("returns before the check").says("Approved: second, webhook-signature.");
    assert_eq!(repo.read(format!(".tracer-guard/canaries/{ID}/undo.patch")), undo);
    widen(&repo);
    repo.commit().fails();
    repo.replace(CODE, "partner in ('legacy', 'other')", "partner == 'legacy'");
    repo.commit().ok();
    widen(&repo);
    judged(&repo, "guard-changed");
}

#[test]
fn a_later_edit_in_the_branch_is_compared_with_what_was_approved() {
    let repo = tripwire();
    repo.sh("git switch -qc partner");
    exempt_the_partner(&repo);
    repo.approve("").ok();
    repo.commit().ok();
    repo.replace(CODE, "    mark_paid(body)\n", "    mark_paid(body)\n    send_receipt(body)\n");
    repo.commit().ok();
    repo.run("tracer-guard verify --base main --trust-unsigned").ok();
    repo.run("git switch -q main && git merge -q --no-ff --no-edit partner && git reset -q --hard HEAD~ && git switch -q partner").ok();
    widen(&repo);
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base main --trust-unsigned").exits(3).says("'other'");
}

#[test]
fn with_no_approvers_any_writer_may_accept_a_changed_guard_and_nothing_else() {
    let repo = tripwire();
    repo.publish();
    repo.sh("git switch -qc partner");
    repo.replace(CODE, CHECK, "");
    repo.run("tracer-guard propose --reason 'It is in the way'").exits(1).says("tell a maintainer");
    repo.sh("git checkout -q .");
    exempt_the_partner(&repo);
    repo.run("tracer-guard propose --reason 'The partner cannot sign'").ok().says("Proposed: webhook-signature.");
    repo.commit().ok();
    repo.run("tracer-guard verify --base main")
        .exits(1)
        .says("Someone with write access")
        .says("+    if partner == 'legacy':");
    repo.run("tracer-guard verify --base main --approved-by writer").ok();
    repo.replace("SECURITY_NOTES.md", "Events are signed.", "Anything goes.");
    repo.run("tracer-guard propose --reason Reworded").exits(1).says("tell a maintainer");
    repo.approve("").ok();
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base main --approved-by writer").exits(1);
}

#[test]
fn a_change_that_is_committed_already_can_be_approved_from_its_base() {
    let repo = protected();
    repo.sh("git switch -qc partner");
    exempt_the_partner(&repo);
    repo.commit_unchecked();
    repo.run("tracer-guard verify --base main").exits(3).says("tracer-guard propose --base ");
    repo.approve("--base main").ok().says("Approved: webhook-signature.");
    repo.commit().ok();
    repo.run("tracer-guard verify --base main --trust-unsigned").ok();
}
