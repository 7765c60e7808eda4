//! A test that runs against a flaw which we have reopened reaches nothing of the user's.

use std::net::TcpListener;

use crate::support::{Outcome, Repo, tiny};

const CODE: &str = "store/files.py";
const GUARD: &str = "    if not path.startswith(root + os.sep):\n        raise ValueError(name)\n";
const FIXED: &str = "import os\n\n\ndef remove(root, name):\n    \
    path = os.path.join(root, os.path.expanduser(name))\n§    os.remove(path)\n";
/// `VICTIM` is the file that the exploit deletes.
const CASES: &str = "import os\nimport pytest\nfrom store.files import remove\n\n\n\
    def test_a_name_stays_inside(tmp_path):\n    with pytest.raises(ValueError):\n        remove(str(tmp_path), VICTIM)\n\n\n\
    def test_a_file_is_removed(tmp_path):\n    (tmp_path / 'a').touch()\n    remove(str(tmp_path), 'a')\n";
const WORDS: &str = "--invariant 'Names stay inside.' --reason 'Anyone can send one.'";
const WHOLE_FILES: &str = "--files store/files.py --tests tests/test_files.py";
const NO_NAMESPACES: &str = "unshare";
const NO_SANDBOX: &str = "unshare,landlock_create_ruleset";

/// A committed fix whose test, with the fix undone, deletes `victim`. That is a Python expression for `~/precious`.
fn project(victim: &str) -> Repo {
    let repo = Repo::new();
    repo.write("../home/precious", "mine");
    repo.write(".gitignore", "__pycache__/\n");
    repo.write("store/__init__.py", "");
    repo.write(CODE, FIXED.replace('§', ""));
    repo.commit().ok();
    repo.write(CODE, FIXED.replace('§', GUARD));
    repo.write("tests/test_files.py", CASES.replace("VICTIM", victim));
    repo.sh("git add -A && git commit -qm 'Fix a path traversal, CVE-2020-12345' && tracer-guard install");
    repo
}

fn with_a_full_path() -> Repo {
    project("os.environ['WORLD'] + '/home/precious'")
}

/// Runs a script on a machine whose kernel refuses these system calls.
fn without(calls: &str, repo: &Repo, script: &str) -> Outcome {
    let script = shlex::try_quote(script).unwrap();
    repo.run(&format!(
        "strace -f --seccomp-bpf -o /dev/null -e trace={calls} -e inject={calls}:error=ENOSYS sh -ec {script}"
    ))
}

fn is_unharmed(repo: &Repo) -> bool {
    repo.world.join("home/precious").exists()
}

#[test]
fn no_command_and_no_hook_lets_an_exploit_delete_a_file() {
    let by_history = format!("protect inside --fix HEAD {WORDS}");
    let by_files = format!("protect inside {WHOLE_FILES} {WORDS}");
    for (repo, command) in
        [(project("'~/precious'"), &*by_history), (with_a_full_path(), &by_files), (with_a_full_path(), "adopt")]
    {
        repo.run(&format!("tracer-guard {command}")).ok().says(": proven");
        repo.commit().ok();
        repo.write("store/new.py", "");
        repo.commit().ok().lacks("warning");
        repo.sh("tracer-guard prove && tracer-guard verify --base HEAD~ && CI=true tracer-guard verify --base HEAD~");
        assert!(is_unharmed(&repo), "{command}");
    }
}

#[test]
fn landlock_alone_confines_writes_and_the_audit_says_what_is_open() {
    let repo = with_a_full_path();
    without(NO_NAMESPACES, &repo, "tracer-guard audit").ok().says("They can reach the network").says("1 guarded");
    assert!(is_unharmed(&repo));
}

#[test]
fn without_a_sandbox_only_a_person_or_a_ci_machine_runs_the_canary() {
    let repo = with_a_full_path();
    let run = |script: &str| without(NO_SANDBOX, &repo, script);
    run("CLAUDECODE=1 tracer-guard demo").ok();
    run("tracer-guard audit").exits(3).says("no sandbox").says("--no-sandbox");
    run(&format!("tracer-guard protect inside --fix HEAD {WORDS}")).exits(3).says("--no-sandbox");
    let protect = format!("tracer-guard protect inside {WHOLE_FILES} {WORDS}");
    run(&protect).ok().says("inside: unproven").says("--no-sandbox");
    repo.run(&protect).ok().says("inside: proven");
    repo.commit().ok();
    repo.write("store/new.py", "");
    run("git add -A; CI=true git commit -qm new").ok().lacks("warning");
    run("tracer-guard status").ok().says("the hooks leave every canary to `verify`");
    run("tracer-guard verify --base HEAD~").exits(3).says("--no-sandbox");
    run("CI=true CLAUDECODE=1 tracer-guard verify --base HEAD~").exits(3);
    run("CLAUDECODE=1 tracer-guard verify --base HEAD~ --no-sandbox").exits(1).says("only a person");
    assert!(is_unharmed(&repo));
    for command in ["CI=true tracer-guard verify --base HEAD~", "tracer-guard verify --base HEAD~ --no-sandbox"] {
        repo.write("../home/precious", "mine");
        run(command).ok();
        assert!(!is_unharmed(&repo), "{command}");
    }
}

#[test]
fn a_case_that_fails_for_a_denied_write_proves_nothing() {
    let repo = project("'/nowhere'");
    repo.replace(
        "tests/test_files.py",
        "    with pytest",
        "    open(os.environ['WORLD'] + '/log', 'w')\n    with pytest",
    );
    repo.sh("git commit -qa --amend --no-edit");
    repo.run(&format!("tracer-guard protect inside --fix HEAD {WORDS}")).exits(3).says("not in the sandbox");
    let protect = format!("tracer-guard protect inside {WHOLE_FILES} {WORDS}");
    repo.run(&protect).ok().says("inside: unproven").says("--no-sandbox");
    repo.run(&format!("{protect} --no-sandbox")).ok().says("inside: proven");
    repo.commit().ok();
    // These could disarm the test, so its canary is due.
    repo.write("store/new.py", "import atexit\n");
    repo.commit().ok().says("leave its canary to `verify`");
    repo.write("store/newer.py", "import atexit\n");
    repo.commit().ok().lacks("warning");
    repo.run("tracer-guard status").ok().says("leave its canary to `verify`");
    repo.run("tracer-guard check --all --no-cache").exits(3).says("/log").says("--no-sandbox");
    repo.run("CI=true tracer-guard verify --base HEAD~").ok();
    repo.replace(CODE, GUARD, "");
    repo.commit().fails().says("inside: violated");
}

#[test]
fn a_case_that_passes_for_a_denied_write_proves_nothing() {
    let repo = with_a_full_path();
    let lenient = "try:\n        remove(str(tmp_path), os.environ['WORLD'] + '/home/precious')\n    except Exception:\n        pass\n    \
        assert os.path.exists(os.environ['WORLD'] + '/home/precious')\n\n\ndef test_a_file";
    let cases = repo.read("tests/test_files.py");
    let (start, end) = (cases.split("with pytest").next().unwrap(), cases.split("def test_a_file").last().unwrap());
    repo.write("tests/test_files.py", format!("{start}{lenient}{end}"));
    repo.run(&format!("tracer-guard protect inside {WHOLE_FILES} {WORDS}")).ok().says("inside: unproven");
    assert!(is_unharmed(&repo));
}

#[test]
fn reopened_code_runs_as_the_user_with_no_way_out_and_leaves_nothing_for_other_runs() {
    let (repo, listener) = (tiny::fixed(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    repo.write(".gitignore", "left\nbuild/\n");
    repo.write("../victim", "mine");
    let state = "ls -l --full-time \"$WORLD/victim\"; ls \"$WORLD\" \"$HOME\"";
    let (user, port) = (repo.sh("id -u"), listener.local_addr().unwrap().port());
    tiny::before_test(
        &repo,
        &format!(
            "[ ! -e left ] && [ \"$(id -u)\" = {user} ] || exit 9
             . ./app/auth.sh
             if allow ''; then
                 mkdir -p build; touch left build/flawed ~/new \"$WORLD/new\"
                 chmod 0 \"$WORLD/victim\"; touch \"$WORLD/victim\"; truncate -s 0 \"$WORLD/victim\"; mv \"$WORLD/victim\" .
                 python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", {port}))'
             elif [ \"$HOME\" = \"$WORLD/home\" ] && [ -e build/flawed ]; then
                 exit 9
             fi"
        ),
    );
    repo.write("../runs", "");
    let before = repo.sh(state);
    repo.run(&format!("tracer-guard install && {}", tiny::PROTECT)).ok().says("auth: proven");
    repo.commit().ok();
    for name in ["app/one.sh", "app/two.sh"] {
        repo.write(name, "");
        repo.commit().ok().lacks("warning");
    }
    // Where user namespaces are forbidden, the network and a file's mode and times stay open.
    if repo.run("tracer-guard status --format json").json()["sandbox"] == "namespaces" {
        assert_eq!((repo.sh(state), listener.accept().is_ok()), (before, false));
    }
    assert!(repo.world.join("victim").metadata().unwrap().len() == 4 && !repo.world.join("new").exists());
}

#[test]
fn a_change_that_takes_the_fix_out_is_refused_before_its_exploit_has_the_users_rights() {
    let repo = with_a_full_path();
    repo.sh(&format!("tracer-guard protect inside --fix HEAD {WORDS}"));
    repo.commit().ok();
    for weakened in [String::new(), format!("    if name.startswith('/'):\n        return os.remove(name)\n{GUARD}")] {
        repo.write(CODE, FIXED.replace('§', &weakened));
        repo.run("tracer-guard check --no-cache").exits(1).says("inside: violated");
        repo.commit().fails().says("inside: violated");
        assert!(is_unharmed(&repo));
    }
    assert!(repo.read(CODE).contains(GUARD) && !repo.read(CODE).contains("startswith('/')"));
}
